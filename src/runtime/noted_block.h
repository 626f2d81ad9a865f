/* Allocating, resizing and freeing a block that has a note, given its site. Blocks start out zero.
 * The functions that are not inline raise the shield (runtime/shield.h) themselves. */
#ifndef GLEANER_RUNTIME_NOTED_BLOCK_H
#define GLEANER_RUNTIME_NOTED_BLOCK_H

#include "base/check.h"
#include "runtime/allocate.h"

/* `start` has just been allocated. */
static inline struct block noted_block_find(const void *start) {
  struct block block = block_at((uintptr_t)start);
  CHECK(block.span);
  return block;
}

static inline void noted_block_write_note(struct block block, size_t size, uint32_t site) {
  *block_note(block) = (struct block_note){site, (uint32_t)(block.span->block_size - size)};
}

/* `bin` is not empty. Leaves the address nowhere but in the result. */
static ALWAYS_INLINE void *noted_block_pop(struct bin *bin, size_t block_size, size_t size,
                                           uint32_t site) {
  struct slot *slot = --bin->top;
  *note_for_state(slot->state) = (struct block_note){site, (uint32_t)(block_size - size)};
  return memset(slot_hand_over(slot), 0, block_size);
}

/* `block` has a size class, and is larger than `size`. */
static ALWAYS_INLINE void noted_block_resize_in_place(struct block block, size_t size,
                                                      uint32_t site) {
  if (size < block_requested_size(block))
    memset((char *)block_range(block).start + size, 0, block.span->block_size - size);
  noted_block_write_note(block, size, site);
}

/* As allocate, reallocate and release. */
void *noted_block_allocate(size_t size, size_t alignment, uint32_t site);
void *noted_block_reallocate(void *start, size_t size, uint32_t site, const void *frame);
void noted_block_release(void *start, const void *frame);

#endif
