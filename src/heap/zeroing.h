/* Removing stale pointers from memory that is reused.
 *
 * A block whose new owner writes only a part of it retains whatever its last owner pointed to.
 * Zeroing all reused memory would slow down programs that free, which need it least. So zeroing
 * spends a credit, which a process has at its start, and earns as its heap grows and as the
 * collector finds garbage. No call needs a lock; a race can only miscount the credit. */
#ifndef GLEANER_HEAP_ZEROING_H
#define GLEANER_HEAP_ZEROING_H

#include "base/range.h"

bool zeroing_has_credit(void);

/* For `bytes` of heap growth or of garbage. */
void zeroing_earn_credit(size_t bytes);

/* Whether `memory`, which is readable, should be zeroed before it is reused. True if there is
 * credit and it holds an address in the heap; of a large range only the start is examined. */
bool zeroing_is_needed(struct range memory);

#endif
