/* The collector's part of gleaner.h. */
#include "survivor.h"

static void collect_and_stats(void) {
  static void *volatile live;
  live = new_filled(MIB, 0);
  make_garbage(MIB, 1000);
  EXPECT(current_stats().collections == 0 && current_stats().allocated_bytes >= 2 * MIB);
  wipe_stack();
  EXPECT(gleaner_collect() == 0);
  struct gleaner_stats first = current_stats();
  EXPECT(first.collections == 1 && !first.abandoned_collections && !first.why_not_reclaiming);
  EXPECT(first.live_bytes >= MIB && first.live_bytes < 3 * MIB / 2);
  EXPECT(first.probation_bytes > MIB * 9 / 10 && !first.reclaimed_bytes);
  EXPECT(gleaner_collect() == 0);
  struct gleaner_stats second = current_stats();
  EXPECT(second.reclaimed_bytes > MIB * 9 / 10 && second.reclaimed_blocks > 900);
  EXPECT(second.allocated_bytes < 3 * MIB / 2);
  EXPECT(second.max_pause_ns > 0 && second.total_pause_ns > second.max_pause_ns);
  free(live);
}

/* As programs built with an older and a newer header would ask. */
static void stats_of_other_sizes(void) {
  struct gleaner_stats stats[2];
  EXPECT(gleaner_collect() == 0);
  gleaner_get_stats(memset(stats, 1, sizeof stats), sizeof stats->collections);
  EXPECT(stats->collections == 1 && is_filled(&stats->abandoned_collections, 8, 1));
  gleaner_get_stats(stats, sizeof stats);
  EXPECT(stats->collections == 1 && is_filled(&stats[1], sizeof stats[1], 0));
}

static void disable_nests(void) {
  gleaner_enable(); /* Unmatched, and so ignored. */
  gleaner_disable();
  gleaner_disable();
  gleaner_enable();
  make_garbage(32 * MIB, 1000);
  EXPECT(gleaner_collect() == -1 && current_stats().collections == 0);
  EXPECT(strstr(current_stats().why_not_reclaiming, "gleaner_disable"));
  gleaner_enable();
  make_garbage(64 * MIB, 1000);
  EXPECT(current_stats().reclaimed_bytes > 16 * MIB);
}

static volatile uintptr_t hidden_parent;

APART void keep_parent(void) {
  char **parent = calloc(2, sizeof *parent);
  parent[0] = new_survivor(SURVIVOR_BYTES);
  EXPECT(gleaner_keep(&parent[1]) == 0);
  hidden_parent = ~(uintptr_t)parent;
}

APART void grow_parent(void) { hidden_parent = ~(uintptr_t)realloc((void *)~hidden_parent, MIB); }
APART void free_parent(void) { free((void *)~hidden_parent); }

static void keep(void) {
  EXPECT(gleaner_keep(NULL) == -1 && gleaner_keep(&scenario_numbers) == -1);
  keep_parent();
  reclaim();
  grow_parent();
  reclaim();
  expect_survived();
  keep_parent();
  free_parent();
  reclaim();
  expect_reclaimed();
}

SCENARIO_MAIN(SCENARIO(collect_and_stats), SCENARIO(stats_of_other_sizes), SCENARIO(disable_nests),
              SCENARIO(keep))
