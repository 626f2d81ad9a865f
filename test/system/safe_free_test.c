/* free=safe: dangling pointers are harmless, and memory is reused all the same. */
#include "base/bits.h"
#include "support/command.h"

static const char *const sizes[] = {"48", "5000", "3000000"};

static struct outcome dangling(const char *scenario, const char *size, const char *options) {
  return RUN(ARGS(built_program("dangling"), scenario, size), .gleaner = options);
}

static struct outcome assert_harmless(const char *scenario, const char *options) {
  struct outcome outcome = {0};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    outcome = dangling(scenario, sizes[i], formatted("%s:stats=%s", options, temp_path("stats")));
    assert_status(outcome, 0);
    cr_assert_gt(json_file_number(temp_path("stats"), "collections"), 3);
    cr_assert_lt(outcome.peak_bytes, 200 * MIB, "%s: %zu MiB", sizes[i], outcome.peak_bytes / MIB);
  }
  return outcome;
}

static struct outcome assert_cured(const char *scenario) {
  cr_assert_neq(dangling(scenario, sizes[0], NULL).status, 0, "it is harmless on glibc");
  cr_assert_neq(dangling(scenario, sizes[0], "").status, 0, "it is harmless under free=now");
  assert_harmless(scenario, "free=safe:reclaim=no");
  return assert_harmless(scenario, "free=safe");
}

Test(safe_free, a_read_sees_the_old_object) { assert_cured("read_after_free"); }
Test(safe_free, a_write_hits_no_new_owner) { assert_cured("write_after_free"); }
Test(safe_free, a_freed_block_keeps_what_it_points_to) { assert_cured("through_a_freed_block"); }
Test(safe_free, the_old_block_of_a_growth_stays) { assert_cured("stale_after_growth"); }
Test(safe_free, what_shrinking_cuts_off_stays) { assert_cured("stale_after_shrinking"); }
Test(safe_free, works_on_threads) { assert_cured("on_threads"); }

Test(safe_free, a_second_free_hits_no_new_owner) {
  assert_contains(assert_cured("second_free").err, "double free");
}

Test(safe_free, with_reclaim_no_even_hidden_blocks_keep_freed_ones) {
  assert_harmless("behind_a_hidden_block", "free=safe:reclaim=no");
  cr_assert_neq(dangling("behind_a_hidden_block", sizes[0], "free=safe:reclaim=all").status, 0);
}

Test(safe_free, a_dead_frame_does_not_keep_all_that_has_passed_through_a_queue) {
  assert_harmless("queue", "free=safe");
}

Test(safe_free, leaks_are_still_reclaimed) {
  assert_harmless("beside_a_leak", "free=safe");
  cr_assert_gt(json_file_number(temp_path("stats"), "reclaimed_bytes"), 100 * MIB);
}

Test(safe_free, goes_with_short_pauses_and_with_stacks) {
  assert_harmless("read_after_free", "free=safe:pause=short");
  assert_harmless("stale_after_growth", "free=safe:stacks=yes");
}

Test(safe_free, keeps_the_contract_of_libc) {
  const char *scenarios[] = {"realloc_keeps_the_contents", "calloc_clears_reused_memory",
                             "alignment_is_honoured", "impossible_sizes_fail_with_enomem"};
  for (size_t i = 0; i < COUNT_OF(scenarios); i++)
    assert_status(RUN(ARGS(built_program("contract"), scenarios[i]), .gleaner = "free=safe"), 0);
  assert_status(
      RUN(ARGS(built_program("footprint"), "growth_moves_little"), .gleaner = "free=safe"), 0);
}
