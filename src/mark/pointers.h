/* The pointers that the marker would see in some memory, for reports. It needs what marking does
 * (mark/mark.h). */
#ifndef GLEANER_MARK_POINTERS_H
#define GLEANER_MARK_POINTERS_H

#include "heap/block.h"

/* Visits each address in the heap's range that `range` holds, perhaps twice, and colours nothing.
 * The visitor must not scan. */
typedef void pointer_visitor(uintptr_t address, void *context);
void mark_each_pointer(struct range range, pointer_visitor *visit, void *context);

/* The same, but faster, for a block of at most INLINE_BLOCK_LIMIT bytes in a regular span. */
void mark_each_pointer_in_place(struct range block, pointer_visitor *visit, void *context);

/* The same for any block, by the fastest method that suits it. */
void mark_each_pointer_in_block(struct block block, pointer_visitor *visit, void *context);

#endif
