/* Exactly what each kind of ambiguous reference retains. */
#include <sys/resource.h>

#include "heap/sweep.h"
#include "mark/deferred.h"
#include "mark/mark.h"
#include "programs/random_data.h"
#include "support/bare_heap.h"

#define TAG ((uintptr_t)0x1234 << 48)
enum { NODE_BYTES = 1024, NODES_PER_MIB = MIB / NODE_BYTES, ROOT_WORD_COUNT = 512 };

static _Alignas(PAGE_BYTES) uintptr_t live_root[ROOT_WORD_COUNT];
static _Alignas(PAGE_BYTES) uintptr_t dead_frame[ROOT_WORD_COUNT];
static struct queue_history history;
static bool decodes_pointers = true;

/* A zeroed block of exactly `block_size` bytes. */
static uintptr_t *allocate_block(size_t block_size) {
  static struct cache *cache;
  if (!cache) cache = cache_create();
  return (uintptr_t *)bare_allocate(cache, block_size - SPARE_BYTES, BLOCK_ALIGNMENT, true);
}

/* Adds `count` nodes after `last`, and returns the new last node. */
static uintptr_t *extend_chain(uintptr_t *last, size_t count) {
  while (count--) last = (uintptr_t *)(*last = (uintptr_t)allocate_block(NODE_BYTES));
  return last;
}

static size_t count_retained_bytes(void) {
  const struct root roots[] = {
      {.range = range_of(live_root, sizeof live_root), .kind = ROOT_ANONYMOUS},
      {range_of(dead_frame, sizeof dead_frame), ROOT_ANONYMOUS, .is_below_stack_pointer = true}};
  struct sweep_totals totals;
  bool is_prepared = mark_prepare();
  bare_pause();
  mark_decode_pointers(decodes_pointers);
  mark_defer_ambiguous_references();
  mark_from(roots, COUNT_OF(roots), 1);
  mark_ambiguous_references(&history, false);
  sweep(&(struct sweep_plan){.action = SWEEP_KEEP_ALL, .keeps_held = true}, &totals);
  bare_resume();
  cr_assert(is_prepared);
  return totals.reached;
}

static size_t count_retained_nodes(void) { return count_retained_bytes() / NODE_BYTES; }

enum {
  CHAIN_LENGTH = 20 * NODES_PER_MIB,
  RETAINED_OF_QUEUE = GUARANTEED_DEPTH + 4 * NODES_PER_MIB
};

Test(ambiguous, a_chain_is_cut_only_once_its_reachable_end_moves) {
  uintptr_t *last = extend_chain(dead_frame, CHAIN_LENGTH);
  for (int i = 0; i < 2; i++) cr_assert_eq(count_retained_nodes(), CHAIN_LENGTH);
  live_root[0] = (uintptr_t)last;
  for (int i = 0; i < 2; i++) cr_assert_eq(count_retained_nodes(), CHAIN_LENGTH);
  cr_assert_not(history.is_truncated);
  live_root[0] = (uintptr_t)extend_chain(last, 1);
  for (int i = 0; i < 2; i++) cr_assert_eq(count_retained_nodes(), RETAINED_OF_QUEUE + 1);
  cr_assert(history.is_truncated);
}

Test(ambiguous, a_cut_spares_blocks_with_another_path) {
  uintptr_t *shared = allocate_block(NODE_BYTES);
  uintptr_t *middle = extend_chain(dead_frame, CHAIN_LENGTH / 2);
  uintptr_t *last = extend_chain(middle, CHAIN_LENGTH / 2);
  middle[1] = *extend_chain(&dead_frame[1], CHAIN_LENGTH) = (uintptr_t)shared;
  live_root[0] = (uintptr_t)last;
  count_retained_nodes();
  live_root[0] = (uintptr_t)extend_chain(last, 1);
  cr_assert_eq(count_retained_nodes(), RETAINED_OF_QUEUE + CHAIN_LENGTH + 2);
}

Test(ambiguous, everything_is_retained_when_there_is_no_memory_to_traverse) {
  uintptr_t *last = extend_chain(dead_frame, CHAIN_LENGTH);
  struct rlimit limit;
  cr_assert(mark_prepare() && getrlimit(RLIMIT_DATA, &limit) == 0);
  history.ends_hash = 1;
  live_root[0] = (uintptr_t)last;
  setrlimit(RLIMIT_DATA, &(struct rlimit){PAGE_BYTES, limit.rlim_max});
  size_t retained_count = count_retained_nodes();
  setrlimit(RLIMIT_DATA, &limit);
  cr_assert_eq(retained_count, CHAIN_LENGTH);
}

Test(ambiguous, a_tagged_candidate_in_random_data_counts_only_near_the_start_of_a_block) {
  uintptr_t block = (uintptr_t)allocate_block(MIB);
  uintptr_t *candidate = &live_root[ROOT_WORD_COUNT / 2];
  *candidate = (block + MIB / 2) | TAG;
  cr_assert_eq(count_retained_bytes(), MIB);
  fill_with_random_bytes(live_root, sizeof live_root / 2);
  cr_assert_eq(count_retained_bytes(), MIB);
  fill_with_random_bytes(live_root, sizeof live_root);
  *candidate = (block + 1024) | TAG;
  cr_assert_eq(count_retained_bytes(), 0);
  const uintptr_t counted[] = {(block + 1023) | TAG, block + MIB / 2,
                               (block + MIB / 2) | (uintptr_t)0xfff9 << 48};
  for (size_t i = 0; i < COUNT_OF(counted); i++) {
    *candidate = counted[i];
    cr_assert_eq(count_retained_bytes(), MIB, "form %zu", i);
  }
}

Test(ambiguous, a_tagged_candidate_in_random_data_retains_a_limited_size) {
  uintptr_t *candidate = &live_root[ROOT_WORD_COUNT / 2];
  fill_with_random_bytes(live_root, sizeof live_root);
  extend_chain(candidate, CHAIN_LENGTH);
  *candidate |= TAG;
  cr_assert_eq(count_retained_nodes(), GUARANTEED_DEPTH + 16 * NODES_PER_MIB);
}

/* With one reference and with many, so that both paces of the marker see it. */
static void assert_adjacent_counts(const uintptr_t *block, size_t distance, bool is_expected) {
  for (size_t count = 1; count <= 64; count *= 64) {
    memset(live_root, 0, sizeof live_root);
    for (size_t i = 0; i < count; i++) live_root[i] = (uintptr_t)block - distance;
    cr_assert_eq(count_retained_bytes() >= MIB, is_expected, "%zu bytes below, %zu times", distance,
                 count);
  }
}

Test(ambiguous, an_address_up_to_16_bytes_below_a_block_counts_when_decoding) {
  /* The first block begins a span, right after one that has blocks of 16 bytes. */
  allocate_block(16);
  uintptr_t *blocks[] = {allocate_block(64), allocate_block(64)};
  uintptr_t marker_block = (uintptr_t)allocate_block(MIB);
  cr_assert_eq(block_at((uintptr_t)blocks[0] - 1).span->block_size, 16);
  for (size_t i = COUNT_OF(blocks); i--;) {
    *blocks[i] = marker_block;
    decodes_pointers = true;
    for (size_t distance = 1; distance <= 17; distance++)
      assert_adjacent_counts(blocks[i], distance, distance <= 16);
    decodes_pointers = false;
    assert_adjacent_counts(blocks[i], 8, false);
  }
}

Test(ambiguous, end_pointers_do_not_chain_through_neighbours) {
  enum { COUNT = 32 };
  uintptr_t *blocks[COUNT];
  for (size_t i = 0; i < COUNT; i++) {
    blocks[i] = allocate_block(NODE_BYTES);
    *blocks[i] = (uintptr_t)blocks[i] + NODE_BYTES - 1;
  }
  live_root[0] = (uintptr_t)blocks[0];
  cr_assert_eq(count_retained_nodes(), 2);
}

Test(ambiguous, a_complement_does_not_count) {
  live_root[0] = ~(uintptr_t)allocate_block(NODE_BYTES);
  cr_assert_eq(count_retained_nodes(), 0);
}
