/* Programs that hide a pointer, and then use the block. Each prints whether reclaiming went on. */
#include "survivor.h"

APART void hide_block(void) {
  new_survivor(scenario_numbers[0]);
  new_filled(scenario_numbers[0], 0);
}

/* SIZE, in these scenarios. */
static void put_on_probation(void) {
  hide_block();
  wipe_stack();
  EXPECT(gleaner_collect() == 0 && current_stats().probation_bytes > scenario_numbers[0]);
}

static void report(void) {
  wipe_stack();
  bool goes_on = try_to_reclaim();
  EXPECT(try_to_reclaim() == goes_on);
  puts(goes_on ? "reclaiming" : "stopped");
}

static void freed(void) {
  put_on_probation();
  free(revealed());
  report();
}

static void reallocated(void) {
  put_on_probation();
  char *block = realloc(revealed(), 2 * scenario_numbers[0]);
  EXPECT(block && is_filled(block, scenario_numbers[0], SURVIVOR_FILL));
  report();
}

APART void flip_last_bit(void) { revealed()[scenario_numbers[0] - 1] ^= 1; }

static void changed(void) {
  put_on_probation();
  flip_last_bit();
  report();
}

static void reached_again(void) {
  static char *volatile block;
  put_on_probation();
  block = revealed();
  report();
  /* By now it is an ordinary block. */
  EXPECT(is_filled(block, scenario_numbers[0], SURVIVOR_FILL));
  free(block);
  reclaim();
}

/* Too late for probation, but its memory has not been used again. */
static void freed_after_reclaiming(void) {
  put_on_probation();
  EXPECT(gleaner_collect() == 0);
  expect_reclaimed();
  free(revealed());
  report();
}

/* The share of one cycle's garbage that goes on probation, in percent. */
static uint64_t share_on_probation(size_t freed_bytes) {
  make_garbage(4 * MIB, 200);
  for (size_t done = 0; done < freed_bytes; done += 200) free(new_filled(200, 0));
  EXPECT(gleaner_collect() == 0);
  return current_stats().probation_bytes * 100 / (4 * MIB);
}

static void sample(void) {
  /* So that only the calls above collect. */
  static void *volatile ballast;
  ballast = new_filled(64 * MIB, 0);
  EXPECT(gleaner_collect() == 0);
  for (int cycle = 0; cycle < 10; cycle++) EXPECT(share_on_probation(MIB) > 90);
  for (int cycle = 0; cycle < 4; cycle++) EXPECT(share_on_probation(0) > 90);
  for (int cycle = 0; cycle < 10; cycle++) {
    uint64_t share = share_on_probation(0);
    EXPECT(share > 0 && share < 10);
  }
  share_on_probation(MIB);
  EXPECT(share_on_probation(0) > 90);
  free(ballast);
}

SCENARIO_MAIN(SCENARIO(freed), SCENARIO(reallocated), SCENARIO(changed), SCENARIO(reached_again),
              SCENARIO(freed_after_reclaiming), SCENARIO(sample))
