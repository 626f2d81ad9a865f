/* Gleaner as a replacement for glibc's allocator. */
#include "base/bits.h"
#include "support/command.h"

/* The address space that the library must be content with, in KiB. */
#define UNDER_ULIMIT(...) ARGS("sh", "-c", "ulimit -v 400000 && exec \"$@\"", "sh", __VA_ARGS__)

static const char *const block_sizes[] = {"48", "3000", "300000"};

Test(contract, is_that_of_glibc) { assert_status(RUN(ARGS(built_program("contract"), "all")), 0); }

Test(contract, holds_by_default) {
  struct outcome outcome = RUN(ARGS(built_program("contract"), "all"), .gleaner = "");
  assert_status(outcome, 0);
  assert_contains(outcome.err, "in use bytes");
  cr_assert_not(strstr(outcome.err, "gleaner:"), "%s", outcome.err);
}

Test(contract, holds_across_collections) {
  const char *stats = temp_path("stats");
  const char *options = formatted("every=4M:stats=%s", stats);
  assert_status(RUN(ARGS(built_program("contract"), "all"), .gleaner = options), 0);
  cr_assert_gt(json_file_number(stats, "collections"), 20);
}

Test(contract, holds_under_a_limit_on_address_space) {
  assert_status(RUN(UNDER_ULIMIT(built_program("contract"), "all"), .gleaner = ""), 0);
}

Test(allocator, serves_cxx) {
  struct outcome outcome = RUN(ARGS(built_program("cxx")), .gleaner = "");
  assert_status(outcome, 0);
  cr_assert_str_eq(outcome.out, RUN(ARGS(built_program("cxx"))).out);
  cr_assert_lt(outcome.peak_bytes, 100 * MIB);
}

Test(allocator, works_before_constructors_and_after_destructors) {
  const char *options[] = {"reclaim=all", "reclaim=all:every=1M", ""};
  for (size_t i = 0; i < COUNT_OF(options); i++) {
    struct outcome outcome = RUN(ARGS(built_program("lifetime")), .gleaner = options[i]);
    assert_status(outcome, 0);
    cr_assert_str_eq(outcome.out,
                     "preinit constructor thread thread-exit thread-exit atexit destructor flush");
    /* Each phase leaks from a site of its own, which needs its own confirmation. */
    cr_assert_lt(outcome.peak_bytes, (*options[i] ? 64 : 96) * MIB);
  }
}

Test(allocator, survives_a_bad_free_with_one_diagnostic) {
  const char *misuses[] = {"twice",      "twice_across_threads", "interior",
                           "misaligned", "on_the_stack",         "mapped",
                           "unmapped",   "realloc_after_free"};
  for (size_t i = 0; i < COUNT_OF(misuses); i++) {
    for (size_t j = 0; j < COUNT_OF(block_sizes); j++) {
      struct outcome outcome =
          RUN(ARGS(built_program("bad_free"), misuses[i], block_sizes[j]), .gleaner = "");
      const char *newline = strchr(outcome.err, '\n');
      cr_expect(outcome.status == 0 && strstr(outcome.err, "gleaner") && newline && !newline[1],
                "%s %s: status %d, %s", misuses[i], block_sizes[j], outcome.status, outcome.err);
    }
  }
}

/* With reclaim=no, so that the collector cannot make up for a fault of the allocator. */
static struct outcome footprint(const char *scenario, const char *size) {
  struct outcome outcome =
      RUN(ARGS(built_program("footprint"), scenario, size), .gleaner = "reclaim=no");
  assert_status(outcome, 0);
  return outcome;
}

Test(footprint, freed_memory_goes_back_to_the_system) {
  for (size_t i = 0; i < COUNT_OF(block_sizes); i++)
    footprint("freed_memory_goes_back", block_sizes[i]);
}

Test(footprint, freed_memory_goes_back_after_collections_too) {
  assert_status(
      RUN(ARGS(built_program("footprint"), "freed_memory_goes_back", "4000"), .gleaner = ""), 0);
}

Test(footprint, blocks_that_another_thread_frees_are_reused) {
  for (size_t i = 0; i < COUNT_OF(block_sizes); i++)
    cr_assert_lt(footprint("other_threads_free", block_sizes[i]).peak_bytes, 40 * MIB);
}

Test(footprint, ended_threads_leave_nothing_behind) {
  cr_assert_lt(footprint("threads_come_and_go", NULL).peak_bytes, 32 * MIB);
}

Test(footprint, growth_by_realloc_is_not_quadratic) { footprint("growth_moves_little", NULL); }

Test(footprint, calloc_does_not_touch_fresh_memory) { footprint("untouched_memory_is_free", NULL); }

Test(footprint, sleeping_threads_hold_little) {
  cr_assert_lt(footprint("threads_sleep", NULL).peak_bytes, 120 * MIB);
}

Test(footprint, a_heap_of_sparse_blocks_is_seldom_collected) {
  const char *options = formatted("stats=%s", temp_path("stats"));
  assert_status(RUN(ARGS(built_program("footprint"), "many_sparse_blocks"), .gleaner = options), 0);
  cr_assert_lt(json_file_number(temp_path("stats"), "collections"), 80);
}

Test(footprint, freed_memory_does_not_hinder_fork) { footprint("fork_after_freeing", NULL); }

static void assert_queue_is_reclaimed(const char *scenario) {
  struct outcome outcome =
      RUN(ARGS(built_program("footprint"), scenario), .gleaner = "reclaim=all");
  assert_status(outcome, 0);
  cr_assert_lt(outcome.peak_bytes, 64 * MIB, "%s", scenario);
}

Test(footprint, the_allocators_own_frames_keep_no_garbage) {
  assert_queue_is_reclaimed("forgotten_queue");
  assert_queue_is_reclaimed("queue_of_numbers");
}

Test(footprint, nor_does_the_scratch_area_of_a_stack) {
  assert_queue_is_reclaimed("queue_after_lazy_binding");
}

Test(exhaustion, gives_null_and_recovers) {
  for (size_t i = 0; i < COUNT_OF(block_sizes); i++)
    assert_status(
        RUN(UNDER_ULIMIT(built_program("footprint"), "exhaustion_gives_null", block_sizes[i]),
            .gleaner = ""),
        0);
}

Test(exhaustion, collects_before_it_gives_up) {
  const char *const *command =
      UNDER_ULIMIT(built_program("footprint"), "exhaustion_collects_first", "3000");
  assert_status(RUN(command, .gleaner = ""), 0);
  assert_contains(RUN(command, .gleaner = "reclaim=no").err, "expected block");
}

Test(exhaustion, is_far_off_for_threads_that_only_leak) {
  assert_status(
      RUN(UNDER_ULIMIT(built_program("forgetful"), "cache", "20", "1000", "4"), .gleaner = ""), 0);
}
