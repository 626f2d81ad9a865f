/* The conditions that decide how threads are stopped, for programs that include pausing.h. */
#ifndef GLEANER_TEST_SYSTEM_CONDITIONS_H
#define GLEANER_TEST_SYSTEM_CONDITIONS_H

#include <sys/syscall.h>

#include "base/bits.h"
#include "support/command.h"

enum condition { PLAIN, PTRACE_FAILS, PTRACE_KILLS, UNDER_STRACE, NOT_DUMPABLE, CONDITIONS };

/* Runs in the test's own directory, under reclaim=all unless `options` say otherwise: the default
 * would retain a block whose root was missed. */
static inline struct outcome run_where(enum condition condition, const char *options,
                                       const char *const *command) {
  const char *ptrace = formatted("%d", SYS_ptrace);
  const char *const *prefixes[CONDITIONS] = {
      [PLAIN] = ARGS("env"),
      [PTRACE_FAILS] = ARGS(built_program("confined"), "fail", ptrace, "env"),
      [PTRACE_KILLS] = ARGS(built_program("confined"), "kill", ptrace, "env"),
      [UNDER_STRACE] =
          ARGS("strace", "-f", "--seccomp-bpf", "-e", "trace=exit_group", "-o", "/dev/null", "env"),
      [NOT_DUMPABLE] = ARGS("env", "DROP_PRIVILEGES=1")};
  const char *argv[32] = {0};
  size_t count = 0;
  for (const char *const *word = prefixes[condition]; *word; word++) argv[count++] = *word;
  argv[count++] = formatted("GLEANER_OPTIONS=reclaim=all:%s", options);
  for (const char *const *word = command; *word; word++) argv[count++] = *word;
  return RUN(argv, .directory = temp_directory());
}

/* Where nothing may trace, strace cannot either. */
static inline bool is_possible(enum condition condition) {
  if (condition != UNDER_STRACE) return true;
  struct outcome outcome = RUN(ARGS("strace", "-o", "/dev/null", "true"));
  cr_assert_neq(outcome.status, 127, "strace is not installed");
  return outcome.status == 0;
}

#endif
