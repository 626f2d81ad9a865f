#include "heap/cache.h"

#include "heap/central.h"
#include "heap/side.h"

/* A bin starts small and grows each time it runs empty or full, so that a thread that allocates
 * little holds little. */
enum { FIRST_SLOTS = 8, MOST_SLOTS = 256, GROWTH_FACTOR = 4 };
#define BIN_BYTES (64 * KIB)

/* Nobody empties the cache of a thread that sleeps. So once all bins together could hold this much,
 * none grows beyond a modest size, and larger blocks are not cached. */
#define ALL_BINS_BYTES (64 * MIB)
#define MODEST_BIN_BYTES (4 * KIB)

/* Spans of larger blocks have too few for one thread to keep to itself. */
#define KEEP_CLAIM_LIMIT (2 * KIB)

/* Threads that share a span also share the cache lines of its states. While there are few, each
 * keeps its own spans from the start; for many, that would hold too much. */
enum { FEW_CACHES = 8 };

static struct cache *all_caches;
static _Atomic size_t cache_count;
static _Atomic size_t all_bins_bytes;

/* By threads that have ended or had no cache. */
static _Atomic size_t other_frees[CLASS_COUNT];

static size_t bin_capacity(const struct bin *bin) { return (size_t)(bin->limit - bin->bottom); }
static size_t bin_count(const struct bin *bin) { return (size_t)(bin->top - bin->bottom); }

static size_t full_capacity(unsigned size_class) {
  return min_size(max_size(BIN_BYTES / class_block_size(size_class), 1), MOST_SLOTS);
}

static size_t allowed_capacity(unsigned size_class) {
  if (all_bins_bytes < ALL_BINS_BYTES) return full_capacity(size_class);
  return min_size(MODEST_BIN_BYTES / class_block_size(size_class), MOST_SLOTS);
}

static void give_slots(const struct bin *bin, unsigned size_class) {
  all_bins_bytes -= bin_capacity(bin) * class_block_size(size_class);
  side_give(bin->bottom, bin_capacity(bin) * sizeof(struct slot));
}

static bool grow_bin(struct bin *bin, unsigned size_class) {
  if (bin_capacity(bin) == MOST_SLOTS) return false;
  size_t capacity = max_size(bin_capacity(bin) * GROWTH_FACTOR, FIRST_SLOTS);
  capacity = min_size(capacity, allowed_capacity(size_class));
  if (capacity <= bin_capacity(bin)) return false;
  lock_acquire(&pages_lock);
  struct slot *slots = side_take(capacity * sizeof *slots);
  if (slots) {
    size_t count = bin_count(bin);
    if (count) memcpy(slots, bin->bottom, count * sizeof *slots);
    give_slots(bin, size_class);
    all_bins_bytes += capacity * class_block_size(size_class);
    *bin = (struct bin){slots + count, slots, slots + capacity, bin->frees};
  }
  lock_release(&pages_lock);
  return slots;
}

struct cache *cache_create(void) {
  lock_acquire(&pages_lock);
  struct cache *cache = side_take(sizeof *cache);
  if (cache) {
    memset(cache, 0, sizeof *cache);
    cache->next = all_caches;
    if (all_caches) all_caches->previous = cache;
    all_caches = cache;
    cache_count++;
  }
  lock_release(&pages_lock);
  return cache;
}

void cache_flush(struct cache *cache) {
  for (unsigned i = 0; i < CLASS_COUNT; i++) {
    struct bin *bin = &cache->bins[i];
    if (!bin_is_empty(bin)) central_release(i, bin->bottom, bin_count(bin));
    bin->top = bin->bottom;
    central_unclaim(&cache->claims[i]);
  }
}

void cache_destroy(struct cache *cache) {
  cache_flush(cache);
  lock_acquire(&pages_lock);
  for (unsigned i = 0; i < CLASS_COUNT; i++) {
    if (cache->bins[i].frees) other_frees[i] += cache->bins[i].frees;
    if (cache->bins[i].bottom) give_slots(&cache->bins[i], i);
  }
  *(cache->previous ? &cache->previous->next : &all_caches) = cache->next;
  if (cache->next) cache->next->previous = cache->previous;
  cache_count--;
  side_give(cache, sizeof *cache);
  lock_release(&pages_lock);
}

static enum heap_status refill(struct bin *bin, struct claim *claim, unsigned size_class,
                               bool keeps_claim, bool overdraw) {
  if (!claim->remaining) {
    enum heap_status status = central_claim(size_class, claim, overdraw);
    if (status != HEAP_DONE) return status;
  }
  size_t count = min_size((bin_capacity(bin) + 1) / 2, claim->remaining);
  claim_take(claim, bin->bottom, count);
  bin->top = bin->bottom + count;
  if (!keeps_claim) central_unclaim(claim);
  return HEAP_DONE;
}

static enum heap_status allocate_uncached(unsigned size_class, bool overdraw, void **block) {
  struct slot slot;
  struct bin bin = {&slot, &slot, &slot + 1, 0};
  enum heap_status status = refill(&bin, &(struct claim){0}, size_class, false, overdraw);
  if (status == HEAP_DONE) *block = bin_pop(&bin);
  return status;
}

enum heap_status cache_allocate(struct cache *cache, unsigned size_class, bool overdraw,
                                void **block) {
  if (!cache) return allocate_uncached(size_class, overdraw, block);
  struct bin *bin = &cache->bins[size_class];
  if (bin_is_empty(bin)) {
    bool is_busy = !grow_bin(bin, size_class) && bin_capacity(bin) == full_capacity(size_class);
    bool keeps_claim = (is_busy || (cache_count > 1 && cache_count <= FEW_CACHES)) &&
                       class_block_size(size_class) <= KEEP_CLAIM_LIMIT;
    if (!bin->bottom) return allocate_uncached(size_class, overdraw, block);
    enum heap_status status =
        refill(bin, &cache->claims[size_class], size_class, keeps_claim, overdraw);
    if (status != HEAP_DONE) return status;
  }
  *block = bin_pop(bin);
  return HEAP_DONE;
}

/* Releases the older half; the newer is more likely to be in the processor's cache. */
static void make_room(struct bin *bin, unsigned size_class) {
  if (grow_bin(bin, size_class) || !bin->bottom) return;
  size_t released = (bin_count(bin) + 1) / 2;
  central_release(size_class, bin->bottom, released);
  bin->top -= released;
  memmove(bin->bottom, bin->bottom + released, bin_count(bin) * sizeof(struct slot));
}

void cache_free(struct cache *cache, unsigned size_class, struct slot slot) {
  struct bin *bin = cache ? &cache->bins[size_class] : NULL;
  if (bin && bin->top == bin->limit) make_room(bin, size_class);
  if (bin && bin->top != bin->limit) {
    bin_push(bin, slot);
    return;
  }
  slot_take_back(slot);
  other_frees[size_class]++;
  central_release(size_class, &slot, 1);
}

void cache_uncount_free(struct cache *cache, unsigned size_class) {
  if (cache)
    __atomic_store_n(&cache->bins[size_class].frees, cache->bins[size_class].frees - 1,
                     __ATOMIC_RELAXED);
  else
    other_frees[size_class]--;
}

void caches_count_freed(size_t bytes[CLASS_COUNT]) {
  for (unsigned i = 0; i < CLASS_COUNT; i++) bytes[i] += other_frees[i] * class_block_size(i);
  for (const struct cache *cache = all_caches; cache; cache = cache->next)
    for (unsigned i = 0; i < CLASS_COUNT; i++)
      bytes[i] += __atomic_load_n(&cache->bins[i].frees, __ATOMIC_RELAXED) * class_block_size(i);
}

size_t caches_count_waiting(void) {
  size_t bytes = 0;
  for (const struct cache *cache = all_caches; cache; cache = cache->next)
    for (unsigned i = 0; i < CLASS_COUNT; i++)
      bytes += (bin_count(&cache->bins[i]) + cache->claims[i].remaining) * class_block_size(i);
  return bytes;
}
