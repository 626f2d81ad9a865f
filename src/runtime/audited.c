#include "runtime/audited.h"

#include <sys/mman.h>

#include "collect/audit.h"
#include "collect/audit_placement.h"
#include "collect/audit_reads.h"
#include "collect/audit_roots.h"
#include "collect/collector.h"
#include "runtime/noted_block.h"
#include "runtime/shield.h"
#include "sites/sites.h"

/* Returns what unlock_collector needs. */
static uint64_t lock_collector(void) {
  uint64_t shield = shield_raise();
  lock_acquire(&collector_lock);
  return shield;
}

static void unlock_collector(uint64_t shield) {
  lock_release(&collector_lock);
  shield_lower(shield);
}

/* `site` is the caller's stack, or SITE_UNKNOWN. */
static void run_collection(uint32_t site) {
  uint64_t shield = shield_raise();
  audit_roots_set_current_site(site);
  collector_collect();
  audit_roots_set_current_site(SITE_UNKNOWN);
  shield_lower(shield);
}

/* Collects if that is due, and returns where the block should go. */
static enum audit_placement begin_allocation(size_t size, uint32_t site) {
  if (size < HEAP_LIMIT_BYTES && audit_note_allocation(size, runtime_options.every))
    run_collection(site);
  if (UNLIKELY(!audit_placement_is_registered(site))) {
    uint64_t shield = lock_collector();
    audit_register_site(site);
    unlock_collector(shield);
  }
  return audit_placement_choose(site, size);
}

/* Returns NULL if neither audit_placement_allocate nor the thread's cache has a block. */
static void *take_placed(size_t size, unsigned size_class, uint32_t site,
                         enum audit_placement placement) {
  void *block = NULL;
  if (placement == AUDIT_PLACEMENT_FIRST || placement == AUDIT_PLACEMENT_DEDICATED) {
    uint64_t shield = lock_collector();
    block = audit_placement_allocate(placement, site, size_class);
    if (block) noted_block_write_note(noted_block_find(block), size, site);
    unlock_collector(shield);
  }
  struct cache *cache = this_thread.cache;
  if (block || !cache || bin_is_empty(&cache->bins[size_class])) return block;
  return noted_block_pop(&cache->bins[size_class], class_block_size(size_class), size, site);
}

static void *allocate_placed(size_t size, size_t alignment, uint32_t site,
                             enum audit_placement placement) {
  bool is_isolated = placement == AUDIT_PLACEMENT_ISOLATED || placement == AUDIT_PLACEMENT_FIRST;
  if (is_isolated) alignment = max_size(alignment, PAGE_BYTES);
  unsigned size_class = class_of_aligned(size, alignment);
  void *block = size_class == LARGE_CLASS ? NULL : take_placed(size, size_class, site, placement);
  if (!block) block = noted_block_allocate(size, alignment, site);
  if (block) audit_placement_count_allocation(noted_block_find(block));
  return block;
}

void *audited_allocate(size_t size, size_t alignment, uint32_t site) {
  return allocate_placed(size, alignment, site, begin_allocation(size, site));
}

static void record_use(struct block block, enum record_audit_kind kind) {
  if (state_load(block_state(block)) != BLOCK_PROBATION) return;
  uint64_t shield = lock_collector();
  audit_note_use(block, kind);
  unlock_collector(shield);
}

/* Returns the program's block that `start`, which may be any address, begins. */
static struct block find_owned_block(const void *start) {
  struct block block = block_at((uintptr_t)start);
  bool is_owned = block.span && block_range(block).start == (uintptr_t)start &&
                  state_is_owned(state_load(block_state(block)));
  return is_owned ? block : (struct block){0};
}

void audited_release(void *start, const void *frame) {
  struct block block = find_owned_block(start);
  if (block.span) {
    record_use(block, RECORD_AUDIT_FREED);
    audit_placement_count_release(block);
  }
  if (!this_thread.cache || !cache_try_free(this_thread.cache, start))
    noted_block_release(start, frame);
}

static bool may_resize_in_place(struct block block, size_t size, enum audit_placement placement) {
  size_t block_size = block.span->block_size;
  if (!audit_placement_is_isolated(block))
    return block_suits(block_size, size) &&
           (placement == AUDIT_PLACEMENT_SHARED || placement == AUDIT_PLACEMENT_DEDICATED);
  return block_suits(block_size, size) ||
         (size < block_size && block_size == PAGE_BYTES && placement == AUDIT_PLACEMENT_ISOLATED);
}

void *audited_reallocate(void *start, size_t size, uint32_t site, const void *frame) {
  struct block old = find_owned_block(start);
  if (!old.span) return noted_block_reallocate(start, size, site, frame);
  record_use(old, RECORD_AUDIT_REALLOCATED);
  enum audit_placement placement = begin_allocation(size, site);
  bool is_small = size < CLASS_REQUEST_LIMIT;
  bool is_in_place =
      is_small && old.span->size_class != LARGE_CLASS && may_resize_in_place(old, size, placement);
  void *result =
      is_small && !is_in_place ? allocate_placed(size, BLOCK_ALIGNMENT, site, placement) : NULL;
  if (result) {
    memcpy(result, start, min_size(size, old.span->block_size));
    if (state_load(block_state(old)) == BLOCK_KEPT) {
      uint64_t shield = shield_raise();
      heap_keep(noted_block_find(result));
      shield_lower(shield);
    }
    audited_release(start, frame);
    return result;
  }
  audit_placement_count_release(old);
  if (is_in_place) noted_block_resize_in_place(old, size, site);
  result = is_in_place ? start : noted_block_reallocate(start, size, site, frame);
  audit_placement_count_allocation(noted_block_find(result ? result : start));
  return result;
}

void audited_prepare_for_advice(struct range range, long advice) {
  struct block block =
      runtime_options.mode == MODE_AUDIT ? block_at(range.start) : (struct block){0};
  if (!block.span || !block.span->is_altered || advice == MADV_WILLNEED) return;
  uint64_t shield = lock_collector();
  bool is_watched = audit_reads_covers_any(range_intersection(range, block_range(block)));
  /* The next collection removes the watches of a block that is no longer on probation. */
  if (is_watched) audit_note_use(block, RECORD_AUDIT_CHANGED);
  unlock_collector(shield);
  if (is_watched) run_collection(SITE_UNKNOWN);
}
