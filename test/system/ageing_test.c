/* Partial collections, and pause=short. */
#include "base/bits.h"
#include "support/command.h"

static const char *assert_collected(const char *const *command, const char *options) {
  struct outcome outcome = RUN(command, .gleaner = formatted("reclaim=all:%s", options));
  assert_status(outcome, 0);
  cr_assert_lt(outcome.peak_bytes, 170 * MIB, "peak %zu MiB", outcome.peak_bytes / MIB);
  assert_status(RUN(command, .gleaner = options), 0);
  return outcome.err;
}

#define AGEING(scenario) ARGS(built_program("ageing"), scenario)

/* Forced, so that a slow twin cannot let the heap grow. */
#define SHORT "pause=short:every=16M"

Test(partial, old_blocks_keep_young_ones) {
  cr_assert_str_empty(assert_collected(AGEING("old_points_to_young"), ""));
}

Test(partial, settled_blocks_are_reclaimed_once_dead) {
  cr_assert_str_empty(assert_collected(AGEING("old_dies"), ""));
}

Test(short_pause, pointers_may_move_during_marking) {
  cr_assert_str_empty(assert_collected(AGEING("old_points_to_young"), "pause=short"));
}

Test(short_pause, a_shared_page_is_read_in_the_pause) {
  cr_assert_str_empty(assert_collected(AGEING("shared_page"), SHORT));
}

Test(short_pause, so_is_a_page_that_fork_wipes) {
  cr_assert_str_empty(assert_collected(AGEING("wiped_page"), SHORT));
}

Test(short_pause, a_page_that_fork_drops_means_whole_pauses) {
  assert_contains(assert_collected(AGEING("unforked_page"), SHORT), "pause=short is off");
}

Test(short_pause, the_twin_is_not_seen_even_after_exec) {
  cr_assert_str_empty(assert_collected(AGEING("no_child_is_seen"), SHORT));
}

Test(short_pause, goes_with_threads_and_forks) {
  const char *forgetful = built_program("forgetful");
  cr_assert_str_empty(assert_collected(ARGS(forgetful, "cache", "20", "600", "4"), SHORT));
  cr_assert_str_empty(assert_collected(ARGS(forgetful, "forks"), "pause=short:every=8M"));
}
