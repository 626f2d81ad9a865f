/* A thread's own stacks of blocks, one for each size class. A freed block goes to the thread that
 * frees it, so a free from another thread is no different, and surplus returns in batches.
 *
 * The stacks are arrays outside the blocks: a write after free cannot corrupt them. */
#ifndef GLEANER_HEAP_CACHE_H
#define GLEANER_HEAP_CACHE_H

#include "heap/budget.h"
#include "heap/claim.h"

/* Only its thread writes a bin; others read it for statistics. All zero is both empty and full,
 * which sends malloc and free down their slow paths. */
struct bin {
  struct slot *top;
  struct slot *bottom;
  struct slot *limit;
  size_t frees;
};

struct cache {
  struct bin bins[CLASS_COUNT];
  struct claim claims[CLASS_COUNT];
  struct cache *previous; /* In the list of all, under pages_lock. */
  struct cache *next;
};

static ALWAYS_INLINE bool bin_is_empty(const struct bin *bin) { return bin->top == bin->bottom; }
static ALWAYS_INLINE void *bin_pop(struct bin *bin) { return slot_hand_over(--bin->top); }

static ALWAYS_INLINE void bin_push_uncounted(struct bin *bin, struct slot slot) {
  struct slot *top = bin->top;
  top->block = slot.block;
  slot_take_back(slot);
  top->state = slot.state;
  bin->top = top + 1;
}

static ALWAYS_INLINE void bin_push(struct bin *bin, struct slot slot) {
  bin_push_uncounted(bin, slot);
  __atomic_store_n(&bin->frees, bin->frees + 1, __ATOMIC_RELAXED);
}

/* The common case of free: `block` starts a LIVE block of a size class, and its bin has room. False
 * otherwise, with nothing changed. */
static ALWAYS_INLINE bool cache_try_free(struct cache *cache, void *block) {
  const struct unit *unit = NULL;
  uint8_t *state = live_state_at(block, &unit);
  if (!state) return false;
  struct bin *bin = &cache->bins[unit->size_class];
  if (UNLIKELY(bin->top == bin->limit)) return false;
  bin_push(bin, (struct slot){block, state});
  return true;
}

/* NULL if there is no memory. */
struct cache *cache_create(void);
void cache_destroy(struct cache *cache);

/* Returns all its blocks and claims. */
void cache_flush(struct cache *cache);

/* These two serve a thread without a cache as well, if `cache` is NULL. The second takes a block
 * that the program owns. */
enum heap_status cache_allocate(struct cache *cache, unsigned size_class, bool overdraw,
                                void **block);
void cache_free(struct cache *cache, unsigned size_class, struct slot slot);

/* Takes back the count of one free, for a block that realloc has only moved. */
void cache_uncount_free(struct cache *cache, unsigned size_class);

/* Adds the bytes of each class that have ever been freed. Needs pages_lock. */
void caches_count_freed(size_t bytes[CLASS_COUNT]);

/* Bytes that are counted as in use but wait in caches and claims; approximate. Needs pages_lock. */
size_t caches_count_waiting(void);

#endif
