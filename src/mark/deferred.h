/* Ambiguous references: values that may be pointers, but are much more often stale or accidental.
 * Markers record them here, and mark/ambiguous.h follows them after all other marking. They are:
 *
 *   - pointers in dead frames, and the collector's guesses at derived pointers;
 *   - pointers to blocks that were freed under free=safe;
 *   - tagged or unaligned candidates next to random data (mark/candidates.h);
 *   - addresses just below a block, such as the base of a one-based vector. */
#ifndef GLEANER_MARK_DEFERRED_H
#define GLEANER_MARK_DEFERRED_H

#include "mark/marker.h"

enum {
  /* The farthest that an address may lie below the block that it refers to. */
  ADJACENT_BYTES = 16,
  /* The limits of mark/ambiguous.h begin this many links behind an ambiguous reference. */
  GUARANTEED_DEPTH = 64,
  /* Most addresses just below a block point to the end of its neighbour, so they start with only
   * eight links left, and each further such link counts as two: four levels in all. */
  ADJACENT_START_DEPTH = GUARANTEED_DEPTH - 8,
  ADJACENT_LINK_DEPTH = 2,
};

/* Accidental and adjacent references can grow in number with the heap, so what they retain has a
 * size limit. */
enum reference_kind { REFERENCE_UNLIMITED, REFERENCE_ACCIDENTAL, REFERENCE_ADJACENT };

struct reference {
  uint64_t address : 48;
  uint64_t depth : 8; /* Links already counted; saturates at GUARANTEED_DEPTH. */
  uint64_t kind : 8;
};

static inline struct reference reference_create(uintptr_t address, size_t depth,
                                                enum reference_kind kind) {
  return (struct reference){address & ADDRESS_MASK, (uint8_t)min_size(depth, GUARANTEED_DEPTH),
                            (uint8_t)kind};
}

/* The state of the blocks that are reached only ambiguously, or a value that no state has. */
static inline uint8_t deferred_get_state(const struct marker *marker) {
  return marker->policy.defers_ambiguous ? BLOCK_HELD : STATE_UNSCANNED;
}

/* Records the reference if its block is white. */
void deferred_add(struct marker *marker, struct reference reference);

/* Records `address` if its block is in the deferred state, and otherwise shades the block. */
void deferred_add_or_shade(struct marker *marker, uintptr_t address);

/* The start of the white block that `address` lies just below. 0 if there is none, or if the
 * marker's policy does not count such addresses. */
uintptr_t deferred_find_adjacent(const struct marker *marker, uintptr_t address);

/* Records a reference to that block. */
void deferred_add_adjacent(struct marker *marker, uintptr_t address);

/* The rest is for one thread, while no other is marking. */

/* Moves the marker's buffered references to the shared list, and returns the list's length.
 * References that do not fit there make their blocks grey, for mark/pool.h to hand out. */
size_t deferred_flush(struct marker *marker);

struct reference deferred_get(size_t index);
void deferred_truncate(size_t count);
void deferred_shade_all(void);
void deferred_clear(void);

#endif
