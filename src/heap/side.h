/* Small pieces of Gleaner's own memory: block states, checksums and thread caches. Each is
 * aligned to a cache line, and is not cleared. All calls need pages_lock. */
#ifndef GLEANER_HEAP_SIDE_H
#define GLEANER_HEAP_SIDE_H

#include "base/range.h"

#define SIDE_PIECE_LIMIT (32 * KIB)

/* NULL if there is no memory. */
void *side_take(size_t bytes);

/* `piece` may be NULL. */
void side_give(void *piece, size_t bytes);

/* How far it lies from the first piece ever taken. */
size_t side_offset(const void *piece);

/* Returns the addresses of all pieces ever taken; empty before the first. */
struct range side_get_range(void);

#endif
