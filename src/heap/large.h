/* Blocks that have a span to themselves. */
#ifndef GLEANER_HEAP_LARGE_H
#define GLEANER_HEAP_LARGE_H

#include "heap/block.h"
#include "heap/budget.h"

/* The budget is ignored if `overdraw` is set. */
enum heap_status large_allocate(size_t request, size_t alignment, bool zeroed, bool overdraw,
                                void **block);

/* False if the block is not the program's, because another thread has just freed it. */
bool large_free(void *block);

/* Changes the block's length to suit `request`, where that is possible without copying: in place,
 * or, if it `may_move`, by moving its pages. Gives the block's address, or NULL with nothing
 * changed. */
void *large_resize(void *block, size_t request, bool may_move);

/* Bytes ever freed. Needs pages_lock. */
size_t large_count_freed(void);

#endif
