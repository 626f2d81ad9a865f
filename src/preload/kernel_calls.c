/* Calls whose effects a pause cannot see afterwards, or could not survive. Each is noted, by its
 * own name or through syscall, and passed on. */
#include <fcntl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collect/collector.h"
#include "heap/heap.h"
#include "os/process.h"
#include "os/seccomp.h"
#include "preload/export.h"
#include "preload/next.h"
#include "roots/message_queues.h"
#include "roots/once_writable.h"
#include "runtime/audited.h"
#include "runtime/launch.h"
#include "runtime/listener.h"
#include "runtime/watch.h"
#include "world/announced.h"
#include "world/sharers.h"
#include "world/world.h"

/* From Linux 6.13. */
enum { ADVICE_GUARD_INSTALL = 102 };

/* Only to be found by the scan. */
static THREAD_LOCAL void *volatile alternate_stack;

static void note_protection(struct range range, long protection) {
  if (heap_covers(range.start))
    heap_note_altered(range, false);
  else if (!(protection & PROT_WRITE))
    once_writable_note(range);
}

static void note_move(struct range from, void *to, size_t size) {
  /* A size of zero asks for a second view. */
  from.end = max_size(from.end, from.start + 1);
  if (to != MAP_FAILED && once_writable_overlaps(from)) once_writable_note(range_of(to, size));
}

static void note_advice(struct range range, long advice) {
  audited_prepare_for_advice(range, advice);
  bool lasts = advice != MADV_DONTNEED && advice != MADV_FREE && advice != MADV_WILLNEED;
  if (lasts) heap_note_altered(range, advice == ADVICE_GUARD_INSTALL);
}

static void note_alternate_stack(const stack_t *stack) {
  if (stack) alternate_stack = stack->ss_flags & SS_DISABLE ? NULL : stack->ss_sp;
}

/* Libraries probe for seccomp with arguments that cannot succeed. */
static void note_seccomp(bool is_strict, long filter) {
  if (!is_strict && !filter) return;
  /* A pause that is under way has already decided which calls it may make. */
  bool may_wait = process_is_as_noted();
  if (may_wait) collector_disable();
  seccomp_note_filter(is_strict ? NULL : (const void *)filter);
  listener_heed_seccomp();
  if (may_wait) collector_enable();
}

static void note_prctl(long option, long second, long third) {
  if (option == PR_SET_SECCOMP) note_seccomp(second == SECCOMP_MODE_STRICT, third);
  if (option == PR_SET_PTRACER) world_note_ptracer((unsigned long)second);
}

EXPORT int mprotect(void *start, size_t size, int protection) {
  note_protection(range_of(start, size), protection);
  return NEXT(mprotect)(start, size, protection);
}

EXPORT int pkey_mprotect(void *start, size_t size, int protection, int key) {
  note_protection(range_of(start, size), protection);
  return NEXT(pkey_mprotect)(start, size, protection, key);
}

EXPORT int madvise(void *start, size_t size, int advice) {
  note_advice(range_of(start, size), advice);
  return NEXT(madvise)(start, size, advice);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
  int result = NEXT(sigaltstack)(stack, old);
  if (result == 0) note_alternate_stack(stack);
  return result;
}

EXPORT int msgsnd(int queue, const void *message, size_t size, int flags) {
  message_queues_note(queue);
  return NEXT(msgsnd)(queue, message, size, flags);
}

EXPORT int sigqueue(pid_t process, int number, union sigval value) {
  world_note_queued_signal(number);
  return NEXT(sigqueue)(process, number, value);
}

EXPORT int pthread_sigqueue(pthread_t thread, int number, union sigval value) {
  world_note_queued_signal(number);
  return NEXT(pthread_sigqueue)(thread, number, value);
}

#define READ_ARGUMENTS(words, last)                                                                \
  do {                                                                                             \
    va_list list;                                                                                  \
    va_start(list, last);                                                                          \
    for (size_t i = 0; i < COUNT_OF(words); i++) (words)[i] = va_arg(list, long);                  \
    va_end(list);                                                                                  \
  } while (0)

EXPORT void *mremap(void *start, size_t size, size_t new_size, int flags, ...) {
  long words[1];
  READ_ARGUMENTS(words, flags);
  void *moved = NEXT(mremap)(start, size, new_size, flags, words[0]);
  note_move(range_of(start, size), moved, new_size);
  return moved;
}

EXPORT int prctl(int option, ...) {
  long words[4];
  READ_ARGUMENTS(words, option);
  note_prctl(option, words[0], words[1]);
  return NEXT(prctl)(option, words[0], words[1], words[2], words[3]);
}

EXPORT_WEAK int clone(int (*run)(void *), void *stack, int flags, void *argument, ...) {
  long words[3];
  READ_ARGUMENTS(words, argument);
  struct sharer *sharer = sharers_expect((unsigned)flags);
  int id = NEXT(clone)(run, stack, flags, argument, words[0], words[1], words[2]);
  sharers_note_result(sharer, id);
  return id;
}

EXPORT_ALIAS(__clone, clone);

/* Libraries probe for clone3 with arguments that cannot succeed. */
static unsigned long clone_flags(long number, const long words[CALL_ARGUMENTS]) {
  if (number == SYS_clone3 && words[0] && words[1] >= CLONE_ARGS_SIZE_VER0)
    return ((const struct clone_args *)words[0])->flags;
  return number == SYS_clone ? (unsigned long)words[0] : 0;
}

static void note_call(long number, const long words[CALL_ARGUMENTS]) {
  struct range range = range_of((void *)words[0], (size_t)words[1]);
  if (number == SYS_mprotect || number == SYS_pkey_mprotect) note_protection(range, words[2]);
  if (number == SYS_msgsnd) message_queues_note((int)words[0]);
  if (number == SYS_rt_sigqueueinfo) world_note_queued_signal((int)words[1]);
  if (number == SYS_rt_tgsigqueueinfo) world_note_queued_signal((int)words[2]);
  if (number == SYS_madvise) note_advice(range, (int)words[2]);
  if (number == SYS_prctl) note_prctl((int)words[0], words[1], words[2]);
  if (number == SYS_seccomp && (unsigned)words[0] <= SECCOMP_SET_MODE_FILTER)
    note_seccomp((unsigned)words[0] == SECCOMP_SET_MODE_STRICT && !(unsigned)words[1], words[2]);
}

static int run_execve(struct launch *launch, char *const *environment) {
  const long *words = launch->arguments;
  return (int)NEXT(syscall)(SYS_execve, words[0], words[1], environment);
}

static int run_execveat(struct launch *launch, char *const *environment) {
  const long *words = launch->arguments;
  return (int)NEXT(syscall)(SYS_execveat, words[0], words[1], words[2], environment, words[4]);
}

static int replace_program(long number, const long words[CALL_ARGUMENTS]) {
  bool is_at = number == SYS_execveat;
  return launch_program(&(struct launch){.directory = is_at ? (int)words[0] : AT_FDCWD,
                                         .file = (const char *)words[is_at],
                                         .replaces_caller = true,
                                         .environment = (char *const *)words[is_at + 2],
                                         .run = is_at ? run_execveat : run_execve,
                                         .arguments = words});
}

EXPORT long syscall(long number, ...) {
  long words[CALL_ARGUMENTS];
  READ_ARGUMENTS(words, number);
  note_call(number, words);
  if (number == SYS_exit_group && watch_is_on()) _exit((int)words[0]);
  if (number == SYS_execve || number == SYS_execveat) return replace_program(number, words);
  struct sharer *sharer = sharers_expect(clone_flags(number, words));
  struct announcement earlier = announce_call(number, words);
  long result = NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  announcement_restore(earlier);
  sharers_note_result(sharer, result);
  if (number == SYS_mremap)
    note_move(range_of((void *)words[0], (size_t)words[1]), (void *)result, (size_t)words[2]);
  if (number == SYS_sigaltstack && result == 0) note_alternate_stack((const stack_t *)words[0]);
  return result;
}
