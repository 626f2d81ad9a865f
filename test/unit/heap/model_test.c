/* Seeded random calls on the heap, against a plain list of what the program owns. */
#include "heap/large.h"
#include "heap/probation.h"
#include "heap/sweep.h"
#include "support/bare_heap.h"
#include "support/seeded.h"

enum { SLOTS = 3000, CALLS = 150000, CACHES = 3, CALLS_PER_SWEEP = 5000 };

static struct owned {
  char *start; /* NULL if the slot is empty. */
  size_t size;
  char fill;
  uint8_t state;
} model[SLOTS];

/* The last stays NULL, for a thread that has none. */
static struct cache *caches[CACHES + 1];
static struct cache *any_cache(void) { return caches[random_below(COUNT_OF(caches))]; }

static bool is_filled(const char *bytes, size_t size, char fill) {
  return !size || (*bytes == fill && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static struct block block_of(const struct owned *owned) {
  return block_at((uintptr_t)owned->start);
}

/* Were two blocks to overlap, one would have the other's fill. */
static void assert_intact(const struct owned *owned) {
  struct block block = block_of(owned);
  struct block past_end = block_at((uintptr_t)owned->start + owned->size);
  assert_quietly(block.span && block_range(block).start == (uintptr_t)owned->start, "lost");
  assert_quietly(past_end.span == block.span && past_end.index == block.index, "no spare byte");
  assert_quietly(*block_state(block) == owned->state, "state %#x", *block_state(block));
  assert_quietly(is_filled(owned->start, owned->size, owned->fill), "%zu bytes", owned->size);
}

static void allocate_one(struct owned *owned) {
  size_t size = random_magnitude(one_in(100) ? 22 : 12);
  size_t alignment = (size_t)BLOCK_ALIGNMENT << (one_in(20) ? random_below(15) : 0);
  bool zeroed = one_in(4);
  char *start = bare_allocate(any_cache(), size, alignment, zeroed);
  assert_quietly((uintptr_t)start % alignment == 0, "alignment %zu", alignment);
  assert_quietly(!zeroed || is_filled(start, size, 0), "%zu bytes", size);
  *owned = (struct owned){start, size, (char)(1 + random_below(127)), BLOCK_LIVE};
  memset(start, owned->fill, size);
}

static void free_one(struct owned *owned) {
  struct cache *cache = any_cache();
  bool is_freed = (cache && one_in(2) && cache_try_free(cache, owned->start)) ||
                  heap_free(cache, block_of(owned), owned->start);
  assert_quietly(is_freed, "%zu bytes", owned->size);
  assert_quietly(!block_of(owned).span || !state_is_owned(*block_state(block_of(owned))), "owned");
  assert_quietly(!cache_try_free(caches[0], owned->start), "freed twice");
  owned->start = NULL;
}

static void resize_one(struct owned *owned) {
  size_t size = CLASS_REQUEST_LIMIT + random_magnitude(23);
  char *start = large_resize(owned->start, size, true);
  if (!start) return;
  assert_quietly(is_filled(start, min_size(size, owned->size), owned->fill), "%zu bytes", size);
  *owned = (struct owned){start, size, owned->fill, BLOCK_LIVE};
  memset(start, owned->fill, size);
}

static void count_block(struct span *span, size_t index, void *count) {
  (void)span, (void)index;
  ++*(size_t *)count;
}

/* Neighbours share a checksum, which lapses if one is taken off probation between two sweeps. */
static bool spares_probation;

/* Colours a random half as a marker would. The rest go on probation, or are reclaimed from it. */
static void sweep_some(void) {
  bare_pause();
  size_t reclaimed = 0, remaining = 0, changed = 0, in_heap = 0;
  for (struct owned *owned = model; owned < model + SLOTS; owned++) {
    if (!owned->start) continue;
    if (owned->state == BLOCK_KEPT || one_in(2)) {
      *block_state(block_of(owned)) |= STATE_REACHED;
      if (owned->state == BLOCK_PROBATION) owned->state = BLOCK_LIVE;
    } else if (owned->state == BLOCK_LIVE) {
      owned->state = BLOCK_PROBATION;
    } else {
      reclaimed += range_size(block_range(block_of(owned)));
      owned->start = NULL;
    }
    remaining += owned->start != NULL;
  }
  probation_each_changed(count_block, &changed);
  struct sweep_totals totals;
  sweep(&(struct sweep_plan){.action = SWEEP_RECLAIM}, &totals);
  sweep_retain(random_magnitude(24));
  for (struct span *span = NULL; (span = span_after(span));)
    span_each_block(span, BLOCK_LIVE, BLOCK_LIVE, count_block, &in_heap);
  bare_resume();
  cr_assert(!spares_probation || !changed);
  spares_probation = !spares_probation;
  cr_assert_eq(totals.reclaimed, reclaimed);
  cr_assert_eq(in_heap, remaining);
}

static void call_on(struct owned *owned) {
  if (!owned->start) {
    allocate_one(owned);
    return;
  }
  assert_intact(owned);
  if (spares_probation && owned->state == BLOCK_PROBATION) return;
  if (one_in(50)) {
    heap_keep(block_of(owned));
    owned->state = BLOCK_KEPT;
  } else if (owned->size >= CLASS_REQUEST_LIMIT && owned->state == BLOCK_LIVE && one_in(2)) {
    resize_one(owned);
  } else if (one_in(2)) {
    free_one(owned);
  }
}

static void check_random_calls(unsigned seed) {
  srandom(seed);
  for (size_t i = 0; i < CACHES; i++) caches[i] = cache_create();
  for (size_t call = 1; call <= CALLS; call++) {
    call_on(&model[random_below(SLOTS)]);
    if (call % CALLS_PER_SWEEP == 0) sweep_some();
    if (one_in(10000)) heap_trim(any_cache());
    if (!one_in(5000)) continue;
    struct cache **cache = &caches[random_below(CACHES)];
    cache_destroy(*cache);
    *cache = cache_create();
  }
  for (struct owned *owned = model; owned < model + SLOTS; owned++) {
    if (!owned->start) continue;
    assert_intact(owned);
    free_one(owned);
  }
  for (size_t i = 0; i < CACHES; i++) heap_trim(caches[i]);
  struct heap_usage usage = heap_usage();
  cr_assert(!usage.owned && !usage.in_spans && !usage.idle, "%zu owned, %zu in spans, %zu idle",
            usage.owned, usage.in_spans, usage.idle);
}

Test(heap, follows_the_model_1, .timeout = 120) { check_random_calls(1); }
Test(heap, follows_the_model_2, .timeout = 120) { check_random_calls(2); }

Test(heap, follows_the_model_with_notes, .timeout = 120) {
  spans_keep_notes();
  check_random_calls(3);
}
