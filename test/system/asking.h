/* For suites that ask the daemons of test/programs/inquired.c. */
#ifndef GLEANER_TEST_SYSTEM_ASKING_H
#define GLEANER_TEST_SYSTEM_ASKING_H

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "support/command.h"

#define INQUIRED built_program("inquired")
#define ASK_ARGS(pid, ...) ARGS(built_command(), __VA_ARGS__, formatted("--pid=%d", (pid)))
#define ASK(pid, ...) RUN(ASK_ARGS(pid, __VA_ARGS__), .directory = temp_directory())

/* `options` is NULL for a daemon without Gleaner. */
#define DAEMON(options, ...)                                                                       \
  await_ready(                                                                                     \
      START(ARGS(INQUIRED, __VA_ARGS__), .gleaner = (options), .directory = temp_directory()))

static inline struct child await_ready(struct child daemon) {
  await_output(daemon, "ready");
  return daemon;
}

static inline const char *proc_file(pid_t pid, const char *name) {
  return RUN(ARGS("cat", formatted("/proc/%d/%s", pid, name))).out;
}

/* The first. */
static inline pid_t child_of(pid_t parent) {
  const char *found =
      RUN(ARGS("sh", "-c", "grep -ls \"^PPid:.$0$\" /proc/[0-9]*/status", formatted("%d", parent)))
          .out;
  cr_assert_str_not_empty(found);
  return (pid_t)strtol(found + strlen("/proc/"), NULL, 10);
}

/* Proves that it has run on, and noticed nothing. A signal that comes before its wait does not end
 * that, so the daemon gets as many as it takes. */
static inline void end_daemon_within(struct child leader, pid_t pid) {
  for (int tries = 0; tries < 10000 && !has_ended(leader); tries++) {
    kill(pid, SIGUSR2);
    poll(NULL, 0, 2);
  }
  struct outcome outcome = finish_command(leader);
  assert_status(outcome, 0);
  cr_assert_null(strstr(outcome.err, "gleaner["), "%s", outcome.err);
}

static inline void end_daemon(struct child daemon) { end_daemon_within(daemon, daemon.pid); }

#define assert_answers(run, expected, text)                                                        \
  do {                                                                                             \
    struct outcome answered = (run);                                                               \
    assert_status(answered, expected);                                                             \
    assert_contains((expected) == 125 ? answered.err : answered.out, text);                        \
  } while (0)

#endif
