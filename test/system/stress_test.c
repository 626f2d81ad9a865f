/* Short runs of test/programs/stress.c. */
#include "system/conditions.h"

static void stress(enum condition condition, const char *options, const char *kind,
                   const char *threads, const char *collections) {
  if (!is_possible(condition)) return;
  const char *seed = formatted("%d", 1 + (int)condition);
  struct outcome outcome = run_where(
      condition, options, ARGS(built_program("stress"), kind, seed, threads, collections));
  assert_status(outcome, 0);
  cr_assert(!strstr(outcome.err, "no longer reclaiming"), "%s", outcome.err);
}

Test(stress, with_ptrace) { stress(PLAIN, "", "steady", "8", "200"); }
Test(stress, with_site_confirmation) { stress(PLAIN, "reclaim=yes", "steady", "8", "200"); }
Test(stress, with_signals) { stress(PTRACE_FAILS, "", "steady", "8", "200"); }
Test(stress, under_strace) { stress(UNDER_STRACE, "", "steady", "8", "30"); }
Test(stress, with_frequent_collections) { stress(PLAIN, "every=256K", "steady", "8", "200"); }
Test(stress, with_1000_threads) { stress(PLAIN, "", "steady", "1000", "10"); }
Test(stress, with_1000_threads_and_signals) { stress(PTRACE_FAILS, "", "steady", "1000", "10"); }
Test(stress, when_mmap_and_clone_fail) { stress(PLAIN, "", "starved", "8", "100"); }
