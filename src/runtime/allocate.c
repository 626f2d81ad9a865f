#include "runtime/allocate.h"

#include "collect/collector.h"
#include "heap/large.h"
#include "os/stack.h"
#include "runtime/listener.h"
#include "runtime/release.h"
#include "runtime/start.h"

/* The first puts fresh garbage on probation, and the second reclaims it. */
enum { COLLECTIONS_BEFORE_GIVING_UP = 2 };

/* A buffer that has outgrown a larger block than this will not come back to its size, and a cache
 * would keep one of each size that it passed through. */
#define CACHE_OUTGROWN_LIMIT (4 * KIB)

static void collect_if_due(size_t size) {
  static _Atomic size_t allocated;
  size_t every = runtime_options.every;
  size_t before = atomic_fetch_add_explicit(&allocated, size, memory_order_relaxed);
  if (before % every + size < every) return;
  this_thread.has_collected = true;
  tagging_start();
  collector_on_interval();
  listener_catch_up();
}

static void handle_spent_budget(size_t request) {
  tagging_start();
  collector_on_budget_spent(request);
}

static NOINLINE void *collect_and_retry(const struct heap_request *request,
                                        enum heap_status status) {
  if (request->size >= HEAP_LIMIT_BYTES || request->alignment >= HEAP_LIMIT_BYTES) return NULL;
  struct cache *cache = thread_cache();
  void *block = NULL;
  this_thread.has_collected = true;
  if (status == HEAP_BUDGET_SPENT) {
    handle_spent_budget(request->size);
    listener_catch_up();
    status = heap_allocate(cache, *request, true, &block);
  }
  for (int round = 0; status != HEAP_DONE && round < COLLECTIONS_BEFORE_GIVING_UP; round++) {
    collector_on_no_memory(request->size);
    heap_trim(cache);
    status = heap_allocate(cache, *request, true, &block);
  }
  return block;
}

static NOINLINE void *allocate_slowly(const struct heap_request *request) {
  struct cache *cache = thread_cache();
  thread_select_free_path();
  if (UNLIKELY(runtime_options.every) && request->size < HEAP_LIMIT_BYTES)
    collect_if_due(max_size(request->size, 1));
  void *block = NULL;
  enum heap_status status = heap_allocate(cache, *request, false, &block);
  if (LIKELY(status == HEAP_DONE)) return block;
  /* Else the gaps in the collector's first frames would show what earlier calls left there. */
  stack_wipe_and_give(NULL);
  return collect_and_retry(request, status);
}

void *allocate(const struct heap_request *request) {
  unsigned size_class = class_of_aligned(request->size, request->alignment);
  if (size_class == LARGE_CLASS || request->zeroed) return allocate_slowly(request);
  struct bin *bin = &this_thread.for_malloc->bins[size_class];
  return LIKELY(!bin_is_empty(bin)) ? bin_pop(bin) : allocate_slowly(request);
}

/* NULL if the contents have to be copied. */
static void *resize_without_copying(struct block block, void *start, size_t size) {
  size_t block_size = block.span->block_size;
  /* Under free=safe, a pointer into the part that is cut off must stay good too. */
  bool holds = runtime_options.holds_frees;
  if (block.span->size_class != LARGE_CLASS || (holds && size < block_size))
    return block_suits(block_size, size) ? start : NULL;
  if (class_of(size) != LARGE_CLASS || size >= HEAP_LIMIT_BYTES) return NULL;
  if (size < block_size && block_size - size <= room_to_grow(size) + UNIT_BYTES) return start;
  if (size >= block_size) {
    if (runtime_options.every) collect_if_due(size - block_size + 1);
    if (budget_is_spent(size - block_size)) handle_spent_budget(size - block_size);
  }
  void *resized = large_resize(start, with_room_to_grow(size, block_size), !holds);
  return resized ? resized : large_resize(start, size, false);
}

static void *move(struct block block, void *start, size_t size) {
  size_t block_size = block.span->block_size;
  void *moved = allocate(&(struct heap_request){.size = with_room_to_grow(size, block_size),
                                                .alignment = BLOCK_ALIGNMENT});
  if (!moved && with_room_to_grow(size, block_size) > size)
    moved = allocate(&(struct heap_request){.size = size, .alignment = BLOCK_ALIGNMENT});
  /* Shrinking cannot fail. */
  if (!moved) return size < block_size ? start : NULL;
  memcpy(moved, (const void *)block_range(block).start, min_size(size, block_size));
  release_moved(block_size <= CACHE_OUTGROWN_LIMIT ? this_thread.cache : NULL, block, start);
  return moved;
}

void *reallocate(void *start, size_t size, const void *frame) {
  struct block block = block_to_release(start, "reallocated", frame);
  if (!block.span) return NULL;
  bool is_kept = state_load(block_state(block)) == BLOCK_KEPT;
  void *result = resize_without_copying(block, start, size);
  if (!result) result = move(block, start, size);
  if (result && is_kept) heap_keep(block_at((uintptr_t)result));
  return result;
}
