/* Checksums that show whether an unreachable block was written to. All calls need the world
 * stopped, the heap locked, faults caught (os/fault.h) and os/touched.h open. Members of the crew
 * may call them at once, for different spans. */
#ifndef GLEANER_HEAP_PROBATION_H
#define GLEANER_HEAP_PROBATION_H

#include "heap/block.h"

/* Stores the checksums of the blocks that have a bit in `blocks`, counted from index `group`.
 * Returns false if there is no memory for them. */
bool probation_store_checksums(struct span *span, size_t group, uint64_t blocks);

/* Returns those of `blocks` whose contents differ from their stored checksums. */
uint64_t probation_find_changed(const struct span *span, size_t group, uint64_t blocks);

/* Takes the checksums of the span's white LIVE blocks. False if there are none, or no memory for
 * them. */
bool probation_begin(struct span *span);

/* Makes room for checksums that were taken elsewhere; false if there is none. */
bool probation_make_room(struct span *span);

/* Forgets the span's checksums. */
void probation_end(struct span *span);

/* Visits each block on probation, of any colour, whose contents are no longer the same. Visits are
 * one at a time, but on any member of the crew. */
void probation_each_changed(block_visitor *visit, void *context);

#endif
