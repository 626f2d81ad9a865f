#include "runtime/noted.h"

#include "os/cpu.h"
#include "os/stack.h"
#include "runtime/audited.h"
#include "runtime/noted_block.h"
#include "runtime/start.h"
#include "sites/sites.h"

/* A dangling pointer would keep alive whatever next took its block's place. So in a leak check, the
 * first this many bytes that are freed are never used again. */
#define WITHHELD_BYTES (4 * MIB)

/* One large block must not use it all up. */
#define LARGEST_WITHHELD MIB

static _Atomic size_t withheld;
static bool has_served_malloc;

/* Set by the thread's first allocation, unless an option needs to see each call. */
static THREAD_LOCAL bool may_go_quickly;

bool noted_has_served_malloc(void) { return has_served_malloc; }

static bool is_auditing(void) { return runtime_options.mode == MODE_AUDIT; }

static bool is_withholding(void) {
  return runtime_options.mode == MODE_LEAKS &&
         atomic_load_explicit(&withheld, memory_order_relaxed) < WITHHELD_BYTES;
}

static NOINLINE void *allocate_slowly(size_t size, size_t alignment, uint32_t site) {
  if (!has_served_malloc && site_allocator(site) == RECORD_MALLOC) has_served_malloc = true;
  if (is_auditing()) return audited_allocate(size, alignment, site);
  may_go_quickly = !runtime_options.every;
  return noted_block_allocate(size, alignment, site);
}

static ALWAYS_INLINE void *take(size_t size, uint32_t site) {
  struct cache *cache = this_thread.cache;
  if (LIKELY(may_go_quickly && cache && size < CLASS_REQUEST_LIMIT)) {
    unsigned size_class =
        LIKELY(size < SMALL_REQUEST_LIMIT) ? class_of_small(size) : class_of(size);
    struct bin *bin = &cache->bins[size_class];
    if (LIKELY(!bin_is_empty(bin)))
      return noted_block_pop(bin, class_block_size(size_class), size, site);
  }
  return stack_wipe_and_give(allocate_slowly(size, BLOCK_ALIGNMENT, site));
}

void *noted_allocate(size_t size, struct caller caller) {
  return take(size, sites_capture(caller.frame, caller.function));
}

void *noted_allocate_aligned(size_t size, size_t alignment, struct caller caller) {
  return stack_wipe_and_give(
      allocate_slowly(size, alignment, sites_capture(caller.frame, caller.function)));
}

/* The block that `start`, which may be any address, begins, if it is in this state. */
static ALWAYS_INLINE struct block block_in_state(const void *start, enum block_state state) {
  struct block block = block_at((uintptr_t)start);
  bool is_one = block.span && block_range(block).start == (uintptr_t)start &&
                state_load(block_state(block)) == state;
  return is_one ? block : (struct block){0};
}

static bool withhold(void *start) {
  struct block block = is_withholding() ? block_in_state(start, BLOCK_LIVE) : (struct block){0};
  if (!block.span || block.span->block_size > LARGEST_WITHHELD) return false;
  slot_take_back((struct slot){start, block_state(block)});
  withheld += block.span->block_size;
  budget_refund(block.span->block_size);
  return true;
}

static NOINLINE void release_slowly(void *start, const void *frame) {
  (is_auditing() ? audited_release : noted_block_release)(start, frame);
  if (runtime_options.mode == MODE_LEAKS && this_thread.cache && !is_withholding())
    this_thread.for_free = this_thread.cache;
}

void noted_release(void *start, const void *frame) {
  if (!withhold(start)) release_slowly(start, frame);
}

/* Between size classes. NULL, with nothing changed, for any other case. */
static ALWAYS_INLINE void *reallocate_quickly(void *start, size_t size, uint32_t site,
                                              const void *frame) {
  if (UNLIKELY(!may_go_quickly || size >= CLASS_REQUEST_LIMIT)) return NULL;
  struct block old = block_in_state(start, BLOCK_LIVE);
  if (UNLIKELY(!old.span || old.span->size_class == LARGE_CLASS)) return NULL;
  size_t block_size = old.span->block_size;
  if (block_suits(block_size, size)) {
    noted_block_resize_in_place(old, size, site);
    return start;
  }
  void *moved = take(size, site);
  if (UNLIKELY(!moved)) return NULL;
  moved = memcpy(moved, start, min_size(size, block_size));
  if (LIKELY(cache_try_free(this_thread.for_free, start))) return moved;
  noted_release(start, frame);
  return stack_wipe_and_give(moved);
}

void *noted_reallocate(void *start, size_t size, struct caller caller) {
  uint32_t site = sites_capture(caller.frame, caller.function);
  void *result = reallocate_quickly(start, size, site, caller.frame);
  if (LIKELY(result)) return result;
  return stack_wipe_and_give((is_auditing() ? audited_reallocate : noted_block_reallocate)(
      start, size, site, caller.frame));
}
