#include "heap/heap.h"

#include "heap/central.h"
#include "heap/large.h"

void heap_lock(void) {
  central_lock_all();
  lock_acquire(&pages_lock);
}

void heap_unlock(void) {
  lock_release(&pages_lock);
  central_unlock_all();
}

bool heap_locks_come_free(void) {
  return central_locks_come_free() && lock_comes_free(&pages_lock);
}

enum heap_status heap_allocate(struct cache *cache, struct heap_request request, bool overdraw,
                               void **block) {
  unsigned size_class = class_of_aligned(request.size, request.alignment);
  if (size_class == LARGE_CLASS)
    return large_allocate(request.size, request.alignment, request.zeroed, overdraw, block);
  enum heap_status status = cache_allocate(cache, size_class, overdraw, block);
  if (status == HEAP_DONE && request.zeroed) memset(*block, 0, class_block_size(size_class));
  return status;
}

bool heap_free(struct cache *cache, struct block block, void *start) {
  if (block.span->size_class == LARGE_CLASS) return large_free(start);
  cache_free(cache, block.span->size_class, (struct slot){start, block_state(block)});
  return true;
}

void heap_keep(struct block block) {
  /* The lock makes the two stores one, as far as a collection can tell. */
  lock_acquire(&pages_lock);
  block.span->has_kept = true;
  state_store(block_state(block), BLOCK_KEPT);
  lock_release(&pages_lock);
}

bool heap_trim(struct cache *cache) {
  if (cache) cache_flush(cache);
  central_release_swept(SIZE_MAX);
  lock_acquire(&pages_lock);
  bool released = pages_trim();
  lock_release(&pages_lock);
  return released;
}

void heap_note_altered(struct range range, bool is_guarded) {
  range = range_intersection(range, unit_range(0, unit_count()));
  for (uintptr_t at = range.start; at < range.end; at = align_down(at, UNIT_BYTES) + UNIT_BYTES) {
    struct span *span = span_at(at);
    if (!span) continue;
    span->is_altered = true;
    if (is_guarded) span->is_guarded = true;
  }
}

void heap_count_freed(size_t bytes[CLASS_COUNT + 1]) {
  memset(bytes, 0, CLASS_COUNT * sizeof *bytes);
  caches_count_freed(bytes);
  bytes[LARGE_CLASS] = large_count_freed();
}

struct heap_usage heap_usage(void) {
  lock_acquire(&pages_lock);
  struct heap_usage usage = {excess(budget_in_use(), caches_count_waiting()), pages_taken_bytes(),
                             pages_idle_bytes()};
  lock_release(&pages_lock);
  return usage;
}
