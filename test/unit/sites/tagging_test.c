/* The tags that the allocation functions give, as tagging_program.c observes them. */
#include "support/command.h"

static void assert_scenario(const char *scenario, const char *options) {
  assert_status(RUN(ARGS(build_path("test/unit/sites/tagging_program"), scenario),
                    .env = ARGS(formatted("GLEANER_OPTIONS=%s", options)),
                    .directory = build_path("test/unit/sites/.libs")),
                0);
}

Test(tagging, every_function_tags_every_size) {
  const char *const options[] = {"", "stacks=yes", "free=safe", "every=4M"};
  for (size_t i = 0; i < sizeof options / sizeof *options; i++)
    assert_scenario("all_functions", options[i]);
}

Test(tagging, realloc_retags_only_a_block_that_moves) {
  assert_scenario("growing_block", "");
  assert_scenario("growing_block", "stacks=yes");
}

Test(tagging, starts_with_the_first_spent_budget) { assert_scenario("small_heap", ""); }

Test(tagging, includes_a_large_first_request) {
  assert_scenario("large_first_request", "");
  assert_scenario("large_first_request", "stacks=yes");
}

Test(tagging, is_off_unless_sites_decide_reclamation) {
  assert_scenario("disabled", "reclaim=all");
  assert_scenario("disabled", "reclaim=no");
}

Test(tagging, a_module_at_the_addresses_of_an_unloaded_one_gets_new_ids) {
  assert_scenario("replaced_plugin", "");
  assert_scenario("replaced_plugin", "stacks=yes");
}

Test(tagging, survives_a_filter_against_its_system_calls) { assert_scenario("filtered", ""); }
