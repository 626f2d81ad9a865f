/* Site confirmation on synthetic censuses, with one site and one container of words. */
#include <criterion/criterion.h>

#include "collect/census_schedule.h"
#include "collect/confirmation.h"
#include "collect/sampling.h"

#define ALLOWANCE (32 * MIB)

struct model {
  struct site_record site;
  struct word_counter words;
  size_t census_count;
  size_t block_bytes;
};

/* The site has lost `new_count` more unlinked blocks, and the container holds `word_count`. */
static enum site_status take_census(struct model *model, size_t new_count, size_t word_count) {
  struct site_sample *sample = &model->site.sample;
  sample->block_count += new_count;
  sample->root_count = sample->unreachable_count += new_count;
  sample->fresh_root_count = new_count;
  sample->held_bytes = sample->unreachable_bytes = sample->unreachable_count * model->block_bytes;
  model->words.count = word_count;
  struct word_growth growth = word_growth_advance(&model->words, model->census_count++);
  confirmation_judge_window(&model->site, &(struct window){.containers = &growth,
                                                           .container_count = 1,
                                                           .rise = growth.rise,
                                                           .masked_rise = growth.masked_rise,
                                                           .thread_count = 1});
  return model->site.status;
}

static bool is_selected(const struct site_record *records, size_t count, size_t index) {
  return confirmation_is_selected(&records[index], confirmation_select(records, count, ALLOWANCE));
}

Test(confirmation, a_leak_is_selected_once_it_holds_the_allowance) {
  struct model model = {.block_bytes = 200};
  take_census(&model, 40000, 100000);
  cr_assert_eq(take_census(&model, 40000, 100010), SITE_SUSPECTED);
  cr_assert(!is_selected(&model.site, 1, 0));
  take_census(&model, 100000, 100000);
  cr_assert(is_selected(&model.site, 1, 0));
}

Test(confirmation, the_first_census_selects_nothing) {
  struct model model = {.block_bytes = 200};
  cr_assert_eq(take_census(&model, 1000000, 100), SITE_SUSPECTED);
  cr_assert(!is_selected(&model.site, 1, 0));
}

Test(confirmation, handles_of_half_a_word_refuse_blocks_of_any_size) {
  for (size_t count = 2; count <= 65536; count *= 8) {
    struct model model = {.block_bytes = 8 * MIB / count};
    for (size_t i = 1; i < 40; i++)
      cr_assert_neq(take_census(&model, count, 5000 + i * count / 2), SITE_SUSPECTED,
                    "census %zu with %zu blocks each", i, count);
  }
}

Test(confirmation, a_table_that_is_counted_twice_while_it_is_copied_is_no_noise) {
  for (size_t spike = 2; spike < 10; spike++) {
    struct model model = {.block_bytes = 200};
    for (size_t i = 1; i < 16; i++)
      cr_assert_neq(take_census(&model, 40000, 40000 * i * (i == spike ? 2 : 1)), SITE_SUSPECTED,
                    "census %zu after a copy at %zu", i, spike);
  }
}

Test(confirmation, other_data_that_arrives_at_once_does_not_conceal_a_few_handles) {
  struct model model = {.block_bytes = 4 * MIB};
  for (size_t i = 1; i < 20; i++)
    cr_assert_neq(take_census(&model, 2, 2 * i + (i < 8 ? 0 : 500)), SITE_SUSPECTED, "%zu", i);
}

Test(confirmation, fluctuating_data_does_not_protect_a_leak_for_long) {
  struct model model = {.block_bytes = 200};
  for (size_t i = 0; i < 6; i++) take_census(&model, 1000, i % 2 ? 900000 : 100000);
  cr_assert_eq(model.site.status, SITE_SUSPECTED);
}

Test(confirmation, eight_large_blocks_suffice_and_seven_do_not) {
  struct model model = {.block_bytes = 16 * MIB};
  for (size_t i = 0; i < 7; i++) cr_assert_neq(take_census(&model, 1, 5000), SITE_SUSPECTED);
  cr_assert_eq(take_census(&model, 1, 5000), SITE_SUSPECTED);
}

Test(confirmation, blocks_that_were_allocated_before_the_window_are_no_evidence) {
  struct model model = {.block_bytes = 200, .site.sample.block_count = 1000000};
  take_census(&model, 0, 1000000);
  for (size_t i = 0; i < 5; i++) {
    model.site.sample.block_count -= 200000;
    cr_assert_eq(take_census(&model, 200000, 1000000), SITE_UNDECIDED);
  }
}

Test(confirmation, an_access_discards_the_evidence) {
  struct model model = {.block_bytes = 200};
  take_census(&model, 200000, 0);
  model.site.events.was_accessed = true;
  cr_assert_eq(take_census(&model, 200000, 0), SITE_PAGES_ACCESSED);
}

Test(confirmation, a_small_site_is_not_selected_along_with_a_large_one) {
  struct model large = {.block_bytes = 200};
  struct model small = {.block_bytes = 200};
  for (size_t i = 0; i < 4; i++) {
    take_census(&large, 50000, 0);
    cr_assert_eq(take_census(&small, 1000, 0), SITE_SUSPECTED);
  }
  const struct site_record records[] = {large.site, small.site};
  cr_assert(is_selected(records, 2, 0) && !is_selected(records, 2, 1));
}

Test(confirmation, small_sites_of_similar_size_are_selected_together) {
  enum { SITE_COUNT = 2000 };
  static struct site_record records[SITE_COUNT];
  struct model model = {.block_bytes = 200};
  for (size_t i = 0; i < 4; i++) take_census(&model, 25, 0);
  for (size_t i = 0; i < SITE_COUNT; i++) records[i] = model.site;
  cr_assert(is_selected(records, SITE_COUNT, 0) && !is_selected(records, SITE_COUNT / 4, 0));
}

Test(census_schedule, the_allowance_shrinks_near_a_memory_limit) {
  cr_assert_eq(census_schedule_get_limits(0, SIZE_MAX).allowance, ALLOWANCE);
  cr_assert_lt(census_schedule_get_limits(10 * MIB, 40 * MIB).allowance, 20 * MIB);
  cr_assert(!census_schedule_get_limits(10 * MIB, 40 * MIB).is_urgent);
  cr_assert(census_schedule_get_limits(40 * MIB, 10 * MIB).is_urgent);
}

Test(census_schedule, fruitless_censuses_cost_a_constant_factor) {
  struct census_schedule schedule = {0};
  size_t examined_bytes = 0;
  size_t pending = 0;
  while (pending < 64 * GIB) {
    pending += census_schedule_get_step(&schedule, census_schedule_get_limits(pending, SIZE_MAX));
    struct census_limits limits = census_schedule_get_limits(pending, SIZE_MAX);
    bool is_due = census_schedule_is_due(&schedule, limits);
    census_schedule_record_cycle(&schedule, limits, (struct census_result){.has_run = is_due}, 0);
    examined_bytes += is_due ? pending : 0;
  }
  cr_assert(examined_bytes > pending && examined_bytes < 6 * pending);
}

Test(sampling, starts_after_four_cycles_of_leaking_and_ends_with_frees) {
  struct sampling_history history = {0};
  for (int i = 0; i < 4; i++) {
    cr_assert(!sampling_is_allowed(&history, 0));
    sampling_record_cycle(&history, 64 * MIB, MIB);
  }
  cr_assert(sampling_is_allowed(&history, MIB) && !sampling_is_allowed(&history, 8 * MIB));
  sampling_record_cycle(&history, 64 * MIB, 8 * MIB);
  cr_assert(!sampling_is_allowed(&history, 0));
}
