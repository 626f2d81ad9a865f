/* What becomes of a program that hides pointers, and what gleaner.h offers it. */
#include "base/bits.h"
#include "support/command.h"

/* A small block, one of several pages, and a large one. */
static const char *const sizes[] = {"40", "20000", "3000000"};

static struct outcome run_probation(const char *scenario, const char *size, const char *options) {
  struct outcome outcome =
      RUN(ARGS(built_program("probation"), scenario, size), .gleaner = options);
  assert_status(outcome, 0);
  return outcome;
}

static void assert_stopped(struct outcome outcome, const char *deed) {
  cr_assert_str_eq(outcome.out, "stopped\n");
  assert_contains(outcome.err, formatted("no longer reclaiming: the program %s a block", deed));
  cr_assert(strchr(outcome.err, '\n') == strrchr(outcome.err, '\n'), "%s", outcome.err);
}

static void assert_went_on(struct outcome outcome) {
  cr_assert_str_eq(outcome.out, "reclaiming\n");
  cr_assert_str_empty(outcome.err, "%s", outcome.err);
}

static void assert_stops_unless_forced(const char *deed) {
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    assert_stopped(run_probation(deed, sizes[i], ""), deed);
    assert_went_on(run_probation(deed, sizes[i], "reclaim=force"));
  }
}

Test(probation, a_free_stops_reclaiming) { assert_stops_unless_forced("freed"); }
Test(probation, a_realloc_stops_reclaiming) { assert_stops_unless_forced("reallocated"); }
Test(probation, a_change_stops_reclaiming) { assert_stops_unless_forced("changed"); }

Test(probation, a_late_free_stops_reclaiming) {
  assert_stopped(run_probation("freed_after_reclaiming", "40", ""), "freed");
}

Test(probation, being_reached_again_proves_nothing) {
  for (size_t i = 0; i < COUNT_OF(sizes); i++)
    assert_went_on(run_probation("reached_again", sizes[i], ""));
}

Test(probation, drops_to_a_sample_only_while_nothing_is_freed) { run_probation("sample", "0", ""); }

static void check_api(const char *const *command) {
  struct outcome outcome = RUN(command);
  assert_status(outcome, 0);
  cr_assert_str_empty(outcome.err, "%s", outcome.err);
}

Test(api, collects_and_counts) { check_api(ARGS(built_program("api"), "collect_and_stats")); }
Test(api, suits_other_headers) { check_api(ARGS(built_program("api"), "stats_of_other_sizes")); }
Test(api, disables_and_enables) { check_api(ARGS(built_program("api"), "disable_nests")); }
Test(api, keeps_until_freed) { check_api(ARGS(built_program("api"), "keep")); }
Test(api, serves_cxx) { check_api(ARGS(built_program("api_cxx"))); }
