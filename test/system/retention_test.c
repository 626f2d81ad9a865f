/* False and stale pointers retain a bounded amount, and real ones that resemble them retain all. */
#include "base/bits.h"
#include "system/asking.h"

TestSuite(retention, .timeout = 600);
TestSuite(ambiguous_pointers, .timeout = 600);

/* Each scenario makes at least 512 MiB of garbage. */
#define SMALL_LIMIT (160 * MIB)
#define RANDOM_DATA_LIMIT (260 * MIB)

static void assert_bounded_with(const char *options, const char *scenario, size_t size, int variant,
                                size_t limit) {
  const char *should_free = strstr(options, "free=safe") ? "1" : "0";
  struct outcome outcome = RUN(ARGS(built_program("retention"), scenario, should_free,
                                    formatted("%zu", size), formatted("%d", variant)),
                               .gleaner = options);
  assert_status(outcome, 0);
  cr_assert_lt(outcome.peak_bytes, limit, "%s %zu %d with '%s': %zu MiB", scenario, size, variant,
               options, outcome.peak_bytes / MIB);
}

static void assert_bounded(const char *scenario, size_t size, int variant, size_t limit) {
  const char *options[] = {"reclaim=all", "", "free=safe"};
  for (size_t i = 0; i < COUNT_OF(options); i++)
    assert_bounded_with(options[i], scenario, size, variant, limit);
}

Test(retention, random_buffers_do_not_retain_each_other) {
  /* Guessed derived pointers retain a few buffers at a time. */
  assert_bounded("random_buffers", 16 * MIB, 0, RANDOM_DATA_LIMIT + 8 * 16 * MIB);
}

Test(retention, random_data_does_not_retain_a_queue) {
  assert_bounded("queue_beside_random_data", 32 * MIB, 0, RANDOM_DATA_LIMIT);
  assert_bounded("queue_beside_random_data", 5000, 1, RANDOM_DATA_LIMIT);
  /* The nodes that are lost while the data grows are retained until it stops. */
  assert_bounded("queue_beside_random_data", 100, 8, RANDOM_DATA_LIMIT + 8 * 16 * MIB);
}

Test(retention, random_data_does_not_retain_discarded_lists) {
  assert_bounded_with("reclaim=all", "lists_beside_random_data", MIB, 0, 500 * MIB);
}

Test(retention, an_exited_thread_does_not_retain_a_queue) {
  for (int variant = 0; variant < 3; variant++)
    assert_bounded("queue_after_thread", 0, variant, SMALL_LIMIT);
}

Test(retention, dead_frames_do_not_retain_a_queue) {
  assert_bounded("queue_after_fprintf", 0, 0, SMALL_LIMIT);
  assert_bounded("queue_after_qsort", 100, 0, SMALL_LIMIT);
  assert_bounded("queue_after_qsort", 2000, 0, SMALL_LIMIT);
}

/* Confirmation takes several collections, and the program allocates during each. */
Test(retention, short_pauses_do_not_multiply_the_retained_memory) {
  assert_bounded_with("pause=short", "queue_after_reuse", 4096, 0, RANDOM_DATA_LIMIT);
}

Test(retention, a_reused_block_does_not_retain_a_queue) {
  const size_t sizes[] = {64, 4096, 100 * KIB, 8 * MIB};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    assert_bounded("queue_after_reuse", sizes[i], 0, SMALL_LIMIT);
    for (int variant = 1; variant < 3; variant++)
      assert_bounded_with("reclaim=all", "queue_after_reuse", sizes[i], variant, SMALL_LIMIT);
  }
}

Test(retention, end_pointers_do_not_retain_a_queue) {
  /* Under the default, a growing table of such pointers could be the handles of the nodes. */
  assert_bounded_with("reclaim=all", "queue_with_end_pointers", 0, 0, SMALL_LIMIT);
  assert_bounded_with("free=safe", "queue_with_end_pointers", 0, 0, SMALL_LIMIT);
}

Test(retention, a_stale_pointer_does_not_retain_a_freed_queue) {
  assert_bounded_with("free=safe", "queue_behind_stale_global", 0, 0, SMALL_LIMIT);
}

/* With every=, a collection waits for the previous one, however busy the machine is. */
Test(retention, is_bounded_with_short_pauses_and_with_stacks) {
  const char *options[] = {"pause=short:every=16M", "stacks=yes",
                           "pause=short:every=16M:free=safe"};
  for (size_t i = 0; i < COUNT_OF(options); i++) {
    assert_bounded_with(options[i], "queue_after_thread", 0, 0, SMALL_LIMIT);
    assert_bounded_with(options[i], "queue_beside_random_data", MIB, 1, RANDOM_DATA_LIMIT);
  }
}

Test(retention, the_heap_report_names_dead_frames_that_retain_most_of_the_heap) {
  struct child program =
      await_ready(START(ARGS(built_program("retention"), "chain_behind_dead_frame"),
                        .gleaner = "reclaim=all", .directory = temp_directory()));
  struct outcome report = ASK(program.pid, "heap");
  kill(program.pid, SIGKILL);
  finish_command(program);
  assert_status(report, 0);
  assert_contains(report.out, "MiB  dead stack frames of the main thread");
}

static void assert_intact_with(const char *options, const char *scenario, int number) {
  assert_status(RUN(ARGS(built_program("ambiguous_pointers"), scenario, formatted("%d", number)),
                    .gleaner = formatted("%s:stats=%s", options, temp_path("stats"))),
                0);
  cr_assert_gt(json_file_number(temp_path("stats"), "reclaimed_bytes"), 8 * MIB, "%s %d with '%s'",
               scenario, number, options);
}

static void assert_intact(const char *scenario, int number) {
  assert_intact_with("reclaim=all", scenario, number);
  assert_intact_with("reclaim=all:pause=short:every=16M", scenario, number);
}

Test(ambiguous_pointers, a_47_bit_payload_counts) {
  assert_intact("nan_boxed_list", 0);
  assert_intact("nan_boxed_list", 1);
}

Test(ambiguous_pointers, a_shifted_address_counts) {
  for (int shift = 2; shift <= 4; shift++) assert_intact("shifted_list", shift);
}

Test(ambiguous_pointers, one_based_vectors_count_at_three_levels) {
  for (int element_size = 1; element_size <= 16; element_size *= 2)
    assert_intact("one_based_tensor", element_size);
}

Test(ambiguous_pointers, real_pointers_count_next_to_random_data) {
  assert_intact("tagged_list_of_random_data", 0);
  for (int form = 0; form < 3; form++) assert_intact("list_in_random_data", form);
}

Test(ambiguous_pointers, a_tagged_pointer_counts_deep_in_a_large_block) {
  assert_intact("tagged_cursor_in_large_block", 0);
}

Test(ambiguous_pointers, a_frame_below_the_stack_pointer_retains_a_long_list) {
  assert_intact("list_below_stack_pointer", 0);
}

Test(ambiguous_pointers, what_other_threads_left_live_is_never_cut) {
  assert_intact("list_awaiting_join", 0);
  assert_intact("list_on_stack_after_fork", 0);
}

Test(ambiguous_pointers, a_dangling_pointer_retains_a_long_freed_list) {
  assert_intact_with("reclaim=all:free=safe", "freed_list", 0);
}
