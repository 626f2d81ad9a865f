/* For programs that check what a pause looks like from inside. They link with the library. */
#ifndef GLEANER_TEST_PROGRAMS_PAUSING_H
#define GLEANER_TEST_PROGRAMS_PAUSING_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "gleaner.h"
#include "os/clock.h"
#include "scenario.h"

enum { NOBODY = 65534 };

/* Either way the process is no longer dumpable: it cannot be traced, and parts of /proc close. */
static inline void drop_privileges(void) {
  if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0) EXPECT(errno == EPERM || errno == EINVAL);
  EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0);
}

/* Exec would undo it, so the test cannot do it for the program. */
__attribute__((constructor)) static void drop_privileges_if_asked(void) {
  if (getenv("DROP_PRIVILEGES")) drop_privileges();
}

static inline struct gleaner_stats current_stats(void) {
  struct gleaner_stats stats;
  gleaner_get_stats(&stats, sizeof stats);
  return stats;
}

static inline void nap(unsigned microseconds) { usleep(microseconds); }

static inline void collect_times(unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    EXPECT(gleaner_collect() == 0);
    nap(200);
  }
}

static inline bool reclaims(void) {
  uint64_t before = current_stats().reclaimed_bytes;
  char *held = new_filled(100, 'h');
  make_garbage(256 * KIB, 100);
  for (int i = 0; i < 3; i++) gleaner_collect();
  make_garbage(256 * KIB, 100);
  EXPECT(is_filled(held, 100, 'h'));
  return current_stats().reclaimed_bytes > before + 128 * KIB;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, run, argument) == 0);
  return thread;
}

static inline void *join_thread(pthread_t thread) {
  void *result = NULL;
  EXPECT(pthread_join(thread, &result) == 0);
  return result;
}

static inline void *sleep_for_ever(void *unused) {
  for (;;) pause();
  return unused;
}

static inline void expect_success_of(pid_t child) {
  int status = -1;
  EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* A thread that collects again and again, and takes none of the program's signals. */
static struct {
  pthread_t thread;
  atomic_bool is_over;
  atomic_uint pauses;
} storm;

static inline void *run_storm(void *unused) {
  for (; !storm.is_over; storm.pauses++) {
    gleaner_collect();
    nap(300);
  }
  return unused;
}

static inline void start_storm(void) {
  sigset_t all, before;
  sigfillset(&all);
  storm.is_over = false;
  storm.pauses = 0;
  pthread_sigmask(SIG_SETMASK, &all, &before);
  storm.thread = start_thread(run_storm, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static inline void await_pauses(unsigned count) {
  for (unsigned enough = storm.pauses + count; storm.pauses < enough;) nap(500);
}

static inline void end_storm(void) {
  EXPECT(reclaims());
  storm.is_over = true;
  join_thread(storm.thread);
}

#endif
