/* The outcome of marking as plain bytes, so that a copy of the process can mark for the original.
 * What was unreachable when the copy was made still is. All calls need the heap locked and the
 * world stopped. */
#ifndef GLEANER_HEAP_VERDICT_H
#define GLEANER_HEAP_VERDICT_H

#include "base/bits.h"

/* The most that verdict_write can need, for the heap as it is. */
size_t verdict_bytes(void);

/* Between sweep_prepare and sweep_finish. `verdict` is zeroed and aligned to a word. */
void verdict_write(void *verdict);

/* Stands for marking and sweep_prepare. Every block that was not white then is black. */
void verdict_apply(const void *verdict);

#endif
