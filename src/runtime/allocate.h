/* Allocation beyond the inline path: collecting when the heap says so, retrying, and what options
 * add. Nothing here sets errno. */
#ifndef GLEANER_RUNTIME_ALLOCATE_H
#define GLEANER_RUNTIME_ALLOCATE_H

#include "graph/records.h"
#include "heap/heap.h"
#include "runtime/release.h"
#include "runtime/tagging.h"
#include "runtime/thread.h"

/* Well within what a note can say of a block's unused part. */
#define MOST_ROOM_TO_GROW GIB

/* The program's call. `frame` is as sites_capture wants it, and lasts until the call returns. */
struct caller {
  const void *frame;
  enum record_allocator function;
};

static inline size_t room_to_grow(size_t size) { return min_size(size / 4, MOST_ROOM_TO_GROW); }

/* A block that grows a little will do so again. */
static inline size_t with_room_to_grow(size_t size, size_t block_size) {
  size_t roomy = block_size + room_to_grow(block_size);
  return size >= block_size && size < roomy ? roomy : size;
}

/* The common cases of realloc. NULL, with nothing changed, in any other. */
static ALWAYS_INLINE void *try_reallocate(void *start, size_t size, const void *frame) {
  const struct unit *unit = NULL;
  uint8_t *state = live_state_at(start, &unit);
  if (UNLIKELY(!state || runtime_keeps_notes())) return NULL;
  size_t block_size = unit->block_size;
  if (block_suits(block_size, size)) return start;
  size_t new_size = with_room_to_grow(size, block_size);
  if (UNLIKELY(new_size >= SMALL_REQUEST_LIMIT)) return NULL;
  struct bin *bin = &this_thread.for_malloc->bins[class_of_small(new_size)];
  if (UNLIKELY(bin_is_empty(bin))) return NULL;
  pending_tag tag = tagging_begin(frame);
  void *moved = tag == TAG_NOT_CAPTURED
                    ? bin_pop(bin)
                    : tagging_pop_block(bin, bin->top, site_tags_origin, (site_id)tag);
  moved = memcpy(moved, start, min_size(size, block_size));
  struct bin *old_bin = &this_thread.for_free->bins[unit->size_class];
  if (LIKELY(old_bin->top != old_bin->limit))
    bin_push_uncounted(old_bin, (struct slot){start, state});
  else if (!try_hold(start))
    release_moved(this_thread.cache, block_at((uintptr_t)start), start);
  return moved;
}

/* NULL if there is no memory, even after collecting. Neither of these two tags the block. */
void *allocate(const struct heap_request *request);

/* realloc, for a block that is not NULL and a size that is not 0. */
void *reallocate(void *start, size_t size, const void *frame);

#endif
