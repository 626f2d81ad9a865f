/* A program cannot tell that it was paused, whichever way its threads are stopped. */
#include "system/conditions.h"

enum { SKIPPED = 77 };

static void assert_one_notice(const char *text, const char *reason) {
  assert_contains(text, reason);
  cr_assert_str_eq(strchr(text, '\n'), "\n", "%s", text);
}

/* `reason` is what the one notice must say: NULL if there must be none, "" if it does not matter.
 */
static void check(enum condition condition, const char *const *command, const char *reason) {
  if (!is_possible(condition)) return;
  struct outcome outcome = run_where(condition, "", command);
  if (outcome.status == SKIPPED) cr_skip_test("this system does not allow it");
  cr_assert(outcome.status == 0 && !*outcome.out && (reason || !*outcome.err),
            "condition %d, status %d\n%s%.2000s", condition, outcome.status, outcome.out,
            outcome.err);
  if (reason && *reason) assert_one_notice(outcome.err, reason);
}

/* Tests that run a scenario under each condition before `end`, or under all. */
#define BEFORE(end, program, scenario, reason)                                                     \
  Test(program, scenario) {                                                                        \
    for (enum condition condition = PLAIN; condition < (end); condition++)                         \
      check(condition, ARGS(built_program(#program), #scenario), reason);                          \
  }
#define ALWAYS(program, scenario, reason) BEFORE(CONDITIONS, program, scenario, reason)

ALWAYS(waiting, timeouts, NULL)
ALWAYS(waiting, asynchronous_io, "")
ALWAYS(waiting, untimed, "")
ALWAYS(waiting, cancellation, NULL)
ALWAYS(transferring, whole_transfers, "")
ALWAYS(transferring, short_transfers, NULL)

/* Without ptrace, a pending signal may be a reason not to reclaim. */
ALWAYS(signalled, none_lost_or_added, "")
ALWAYS(signalled, handlers_interrupt, NULL)
ALWAYS(signalled, unwinds_from_a_handler, NULL)
ALWAYS(signalled, waits_for_every_signal, NULL)
ALWAYS(signalled, pending_stays_pending, NULL)
/* A traced thread is sent even the signals that it ignores, with or without Gleaner. */
BEFORE(UNDER_STRACE, signalled, ignored_signals_wake_nobody, NULL)
ALWAYS(signalled, resets_every_handler, NULL)
ALWAYS(signalled, job_control, NULL)

ALWAYS(awkward, blocks_every_signal, NULL)
ALWAYS(awkward, started_by_libc, NULL)
ALWAYS(awkward, holds_the_loaders_lock, NULL)
ALWAYS(awkward, main_thread_has_exited, NULL)
ALWAYS(awkward, born_and_dying, NULL)
ALWAYS(awkward, smallest_stack, NULL)
ALWAYS(awkward, forks_in_every_way, NULL)
ALWAYS(awkward, shares_memory, "CLONE_VM")
BEFORE(UNDER_STRACE, awkward, execs, NULL)
BEFORE(PTRACE_KILLS, awkward, lingers_in_vfork, "a thread did not stop")

Test(awkward, blocks_even_libcs_signals) {
  const char *program = built_program("awkward");
  if (is_possible(UNDER_STRACE)) check(PLAIN, ARGS(program, "blocks_even_libcs_signals"), "");
  check(PTRACE_FAILS, ARGS(program, "blocks_even_libcs_signals", "1"), "a thread did not stop");
}

ALWAYS(daemon, next_descriptor_is_its_own, NULL)
ALWAYS(daemon, closes_every_descriptor, NULL)
ALWAYS(daemon, keeps_its_file_locks, NULL)
ALWAYS(daemon, is_at_its_soft_limit, NULL)
ALWAYS(daemon, is_at_its_hard_limit, "not reclaiming for now")
ALWAYS(daemon, has_no_stray_child, NULL)
ALWAYS(daemon, daemonises, NULL)
ALWAYS(daemon, drops_privileges, NULL)
BEFORE(UNDER_STRACE, daemon, forbids_restarting, NULL)
ALWAYS(daemon, forbids_ptrace_and_clone, NULL)
BEFORE(NOT_DUMPABLE, daemon, is_alone_after_each_pause, NULL)
BEFORE(NOT_DUMPABLE, daemon, makes_a_pid_namespace, NULL)
BEFORE(NOT_DUMPABLE, daemon, loses_proc_for_a_while, "/proc is not mounted")
BEFORE(PTRACE_KILLS, daemon, forbids_each_call, "")
BEFORE(PTRACE_FAILS, daemon, passes_blocks_to_a_deep_plugin, NULL)

BEFORE(PTRACE_FAILS, daemon, cause_a_notice, "seccomp")
BEFORE(PTRACE_FAILS, daemon, reuses_descriptor_2, NULL)

Test(notices, survive_a_broken_or_full_pipe) {
  check(PLAIN, ARGS(built_program("daemon"), "has_a_bad_pipe", "0"), NULL);
  check(PLAIN, ARGS(built_program("daemon"), "has_a_bad_pipe", "1"), NULL);
}

Test(notices, reach_the_log_without_a_descriptor_of_the_programs) {
  struct outcome outcome =
      run_where(PLAIN, "log=log", ARGS(built_program("daemon"), "is_at_its_hard_limit"));
  assert_status(outcome, 0);
  cr_assert_str_empty(outcome.err);
  assert_one_notice(read_whole_file(temp_path("log")), "not reclaiming for now");
}
