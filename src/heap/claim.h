/* One thread's right to take blocks out of a span.
 *
 * Only the claimant turns FREE or SWEPT into CACHED, and everyone else only makes more blocks FREE
 * or SWEPT. So it needs no lock, and may be stopped anywhere. This is also the lazy half of the
 * sweep: garbage is not touched until it is taken. */
#ifndef GLEANER_HEAP_CLAIM_H
#define GLEANER_HEAP_CLAIM_H

#include "heap/block.h"

/* Pointers left in garbage would keep other garbage alive once the block has a new owner, so small
 * blocks are cleared, which also brings them into the cache. For larger ones that costs too much:
 * programs often touch only a part, so they are left to heap/zeroing.h. */
#define SCRUB_LIMIT (4 * KIB)

struct claim {
  struct span *span; /* NULL if there is no claim. */
  uint32_t remaining;
};

/* Takes `count` blocks, no more than remain. The last slot gets the lowest address, so that a stack
 * hands them out in ascending order. */
void claim_take(struct claim *claim, struct slot *slots, size_t count);

#endif
