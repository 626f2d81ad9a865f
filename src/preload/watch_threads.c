/* The making and joining of threads, from which a leak check learns where their stacks are. */
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <threads.h>

#include "collect/thread_stacks.h"
#include "os/syscall.h"
#include "preload/export.h"
#include "preload/next.h"
#include "runtime/listener.h"
#include "runtime/watch.h"

/* On the creator's stack. libc keeps a thread's argument after its end, which would hide a leak of
 * that argument, so it is given this instead. */
struct birth {
  void *(*routine)(void *);
  thrd_start_t c11_routine;
  void *argument;
  bool stack_is_libcs;
  _Atomic uint32_t taken;
};

/* Gives the argument. The birth is gone afterwards. */
static NOINLINE void *settle_in(struct birth *birth) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void *start = NULL;
    size_t size = 0;
    int detachment = PTHREAD_CREATE_JOINABLE;
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_getdetachstate(&attributes, &detachment);
    pthread_attr_destroy(&attributes);
    thread_stacks_note_own(range_of(start, size), birth->stack_is_libcs);
    if (detachment == PTHREAD_CREATE_DETACHED) thread_stacks_drop_result(pthread_self());
  }
  void *argument = birth->argument;
  birth->taken = true;
  SYSCALL(futex, &birth->taken, FUTEX_WAKE_PRIVATE, 1);
  return argument;
}

static void *begin_thread(void *birth) {
  void *(*routine)(void *) = ((struct birth *)birth)->routine;
  return routine(settle_in(birth));
}

static int begin_c11_thread(void *birth) {
  thrd_start_t routine = ((struct birth *)birth)->c11_routine;
  return routine(settle_in(birth));
}

/* Both kinds of thread have 0 for success. */
static int await_birth(struct birth *birth, int error) {
  while (!error && !birth->taken) SYSCALL(futex, &birth->taken, FUTEX_WAIT_PRIVATE, false);
  *(void *volatile *)&birth->argument = NULL;
  return error;
}

/* Where none was set, glibc gives the range that would end at address 0. */
static bool supplies_stack(const pthread_attr_t *attributes) {
  void *start = NULL;
  size_t size = 0;
  if (attributes) pthread_attr_getstack(attributes, &start, &size);
  return start && range_of(start, size).end;
}

static NOINLINE int create_watched(pthread_t *thread, const pthread_attr_t *attributes,
                                   void *(*routine)(void *), void *argument) {
  struct birth birth = {routine, NULL, argument, !supplies_stack(attributes), false};
  return await_birth(&birth, NEXT(pthread_create)(thread, attributes, begin_thread, &birth));
}

EXPORT_WEAK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*routine)(void *), void *argument) {
  int error = (watch_checks_leaks() ? create_watched : NEXT(pthread_create))(thread, attributes,
                                                                             routine, argument);
  /* The program may have its own calloc. */
  if (listener_is_displaced()) listener_take_signal_back();
  return error;
}

EXPORT_WEAK int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
  if (!watch_checks_leaks()) return NEXT(thrd_create)(thread, routine, argument);
  struct birth birth = {NULL, routine, argument, true, false};
  return await_birth(&birth, NEXT(thrd_create)(thread, begin_c11_thread, &birth));
}

static void drop_result(pthread_t thread) {
  if (watch_checks_leaks()) thread_stacks_drop_result(thread);
}

EXPORT_WEAK int pthread_join(pthread_t thread, void **result) {
  int error = NEXT(pthread_join)(thread, result);
  if (!error) drop_result(thread);
  return error;
}

EXPORT_WEAK int pthread_detach(pthread_t thread) {
  drop_result(thread);
  return NEXT(pthread_detach)(thread);
}
