/* What some modes remember about each block. Notes lie parallel to the blocks' states, so that
 * malloc gets from the one to the other without a lookup. */
#ifndef GLEANER_HEAP_NOTES_H
#define GLEANER_HEAP_NOTES_H

#include "base/bits.h"

struct block_note {
  uint32_t site;
  uint32_t slack; /* The block's size less the size that was asked for. */
};

/* Where the note would be for a state at address 0. */
extern INTERNAL uintptr_t notes_origin;

/* Zeroed notes for states that came from side_take, or NULL. A check may find a block that is not
 * yet noted. Needs pages_lock. */
struct block_note *notes_provide(const uint8_t *states, size_t count);

static inline struct block_note *note_for_state(const uint8_t *state) {
  return (struct block_note *)(notes_origin + (uintptr_t)state * sizeof(struct block_note));
}

#endif
