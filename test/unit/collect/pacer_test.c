#include <criterion/criterion.h>

#include "collect/pacer.h"
#include "collect/scope.h"

static const struct cycle_figures forgetful = {
    .scanned = 100 * MIB, .newly_dead = 80 * MIB, .grown = 80 * MIB};

Test(pacer, garbage_stays_below_the_live_data) {
  size_t growth = pacer_growth_after(&forgetful);
  cr_assert(growth > 50 * MIB && growth < 100 * MIB);
}

Test(pacer, probation_and_floating_garbage_come_out_of_the_same_allowance) {
  size_t usual = pacer_growth_after(&forgetful);
  struct cycle_figures cycle = forgetful;
  cycle.on_probation = cycle.newly_dead = 40 * MIB;
  cr_assert_leq(pacer_growth_after(&cycle) + cycle.on_probation, usual);
  cycle = (struct cycle_figures){.scanned = 100 * MIB, .floating = 40 * MIB, .grown = 80 * MIB};
  cr_assert_leq(pacer_growth_after(&cycle) + cycle.floating, usual);
}

Test(pacer, backs_off_for_a_program_that_frees) {
  struct cycle_figures cycle = {.scanned = 100 * MIB, .grown = 50 * MIB, .freed = GIB};
  cr_assert_geq(pacer_growth_after(&cycle), 200 * MIB);
}

Test(pacer, two_cycles_fit_in_a_control_group_but_never_stall_it) {
  cr_assert_lt(2 * pacer_fit(GIB, 30 * MIB), 30 * MIB);
  cr_assert_gt(pacer_fit(GIB, 0), 0);
  cr_assert_eq(pacer_fit(GIB, SIZE_MAX), GIB);
}

Test(pacer, a_group_that_only_seems_full_is_outgrown_in_few_steps) {
  size_t full_at = SIZE_MAX;
  size_t in_use = 100 * MIB;
  for (int step = 0; step < 40; step++)
    in_use += pacer_fit(in_use, pacer_headroom(&full_at, in_use, 0));
  cr_assert_gt(in_use, GIB);
  cr_assert_eq(pacer_headroom(&full_at, in_use, 30 * MIB), 30 * MIB);
  for (int step = 0; step < 3; step++) cr_assert_eq(pacer_headroom(&full_at, in_use, 0), 0);
}

Test(pacer, a_small_heap_keeps_the_memory_that_confirmation_took) {
  struct cycle_figures figures = {.scanned = 4 * MIB, .newly_dead = 4 * MIB, .grown = 4 * MIB};
  size_t unconfirmed_growth = pacer_growth_after(&figures);
  figures.confirmation_bytes = 32 * MIB;
  cr_assert_eq(pacer_growth_after(&figures), unconfirmed_growth + 23 * MIB);
  figures = forgetful;
  figures.confirmation_bytes = 32 * MIB;
  cr_assert_eq(pacer_growth_after(&figures), pacer_growth_after(&forgetful));
}

Test(pacer, a_program_that_outruns_the_twin_is_throttled_and_then_stopped) {
  cr_assert_eq(pacer_get_twin_timeout_ns(160 * MIB, 80 * MIB, 170 * MIB, MIB), 0);
  cr_assert_eq(pacer_get_twin_timeout_ns(160 * MIB, 80 * MIB, 180 * MIB, MIB), 8 * MIB);
  cr_assert_eq(pacer_get_twin_timeout_ns(160 * MIB, 80 * MIB, 160 * MIB, 16 * MIB), 128 * MIB);
  cr_assert_eq(pacer_get_twin_timeout_ns(160 * MIB, 80 * MIB, 400 * MIB, MIB), UINT64_MAX);
}

static enum scope after(struct scope_history *history, size_t unfreed) {
  scope_learn(history, history->next, (struct scope_outcome){unfreed, .newly_dead = unfreed});
  return history->next;
}

Test(scope, is_partial_only_while_the_live_data_is_steady) {
  struct scope_history history = {0};
  cr_assert_eq(after(&history, 50 * MIB), SCOPE_WHOLE);
  cr_assert_eq(after(&history, 100 * MIB), SCOPE_WHOLE);
  cr_assert_eq(after(&history, 101 * MIB), SCOPE_UNSETTLED);
  cr_assert_eq(after(&history, 102 * MIB), SCOPE_UNSETTLED);
  cr_assert_eq(after(&history, 130 * MIB), SCOPE_WHOLE);
}

Test(scope, a_whole_collection_comes_round_regardless) {
  struct scope_history history = {0};
  int wholes = 0;
  for (int i = 0; i < 160; i++) wholes += after(&history, 100 * MIB) == SCOPE_WHOLE;
  cr_assert_eq(wholes, 10);
}
