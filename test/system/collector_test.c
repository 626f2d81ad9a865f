/* What is forgotten is reclaimed, and the options that govern it. */
#include <stdlib.h>
#include <unistd.h>

#include "base/bits.h"
#include "support/command.h"

#define FORGETFUL(...) ARGS(built_program("forgetful"), __VA_ARGS__)

static struct outcome run_with_stats(const char *const *command, const char *options) {
  struct outcome outcome = RUN(
      command, .gleaner = formatted("%s:stats=%s", options, temp_path("stats")), .timeout_s = 600);
  assert_status(outcome, 0);
  cr_assert_str_empty(outcome.err, "%s", outcome.err);
  return outcome;
}

static size_t statistic(const char *key) {
  return (size_t)json_file_number(temp_path("stats"), key);
}

static void assert_leak_is_contained(const char *threads) {
  size_t peak = run_with_stats(FORGETFUL("cache", "50", "10240", threads), "").peak_bytes;
  /* Three times the live data, and the allowance that confirming the leak takes. */
  cr_assert_lt(peak, (3 * 50 + 32) * MIB, "peak %zu MiB", peak / MIB);
  cr_assert_gt(statistic("reclaimed_bytes"), 9 * GIB);
}

Test(collector, contains_a_10_gib_leak_on_one_thread) { assert_leak_is_contained("1"); }
Test(collector, contains_a_10_gib_leak_on_eight_threads) { assert_leak_is_contained("8"); }

/* The full sizes need about 4 GiB each, so only CI asks for them. */
static bool wants_huge(void) { return getenv("GLEANER_TEST_HUGE"); }

Test(collector, marks_a_long_list) {
  run_with_stats(FORGETFUL("list", wants_huge() ? "50000000" : "5000000"), "");
  cr_assert_gt(statistic("reclaimed_bytes"), 0);
}

Test(collector, marks_a_large_array_of_pointers) {
  run_with_stats(FORGETFUL("array", wants_huge() ? "2048" : "128"),
                 wants_huge() ? "every=256M" : "every=16M");
  cr_assert_gt(statistic("reclaimed_bytes"), 0);
}

Test(collector, goes_on_in_children_forked_from_threads) {
  const char *options[] = {"", "every=2M"};
  for (size_t i = 0; i < COUNT_OF(options); i++)
    cr_assert_lt(run_with_stats(FORGETFUL("forks"), options[i]).peak_bytes, 150 * MIB);
}

Test(collector, leaves_a_program_that_frees_alone) {
  run_with_stats(FORGETFUL("tidy", "1000"), "");
  cr_assert_eq(statistic("collections"), 0);
}

Test(options, every_counts_freed_bytes_too) {
  run_with_stats(FORGETFUL("tidy", "100"), "every=1M");
  size_t collections = statistic("collections");
  cr_assert(collections >= 90 && collections <= 130, "%zu collections", collections);
  cr_assert_gt(json_file_number(temp_path("stats"), "max_pause_ms"), 0);
}

Test(options, reclaim_no_keeps_everything) {
  const char *const *command = FORGETFUL("cache", "2", "200", "1");
  cr_assert_gt(run_with_stats(command, "reclaim=no:every=16M").peak_bytes, 200 * MIB);
  cr_assert_eq(statistic("reclaimed_bytes"), 0);
  cr_assert_lt(run_with_stats(command, "reclaim=force").peak_bytes, 64 * MIB);
}

Test(options, stats_go_where_the_program_started_with_its_pid) {
  struct child child = START(ARGS("perl", "-e", "chdir '/'"), .gleaner = "stats=%p.json",
                             .directory = temp_directory());
  assert_status(finish_command(child), 0);
  cr_assert_eq(json_file_number(temp_path(formatted("%d.json", child.pid)), "collections"), 0);
}

Test(options, log_takes_the_notices) {
  struct outcome outcome = RUN(ARGS(built_program("bad_free"), "twice", "48"),
                               .gleaner = formatted("log=%s", temp_path("log")));
  cr_assert_str_empty(outcome.err);
  assert_contains(read_whole_file(temp_path("log")), "free");
}

Test(options, a_mistake_stops_the_program_before_it_starts) {
  struct outcome outcome = RUN(ARGS(built_program("lifetime")), .gleaner = "reclaim=maybe");
  assert_status(outcome, 125);
  assert_contains(outcome.err, "'maybe' for option 'reclaim'; expected yes|all|no|force");
  cr_assert_str_empty(outcome.out);
}
