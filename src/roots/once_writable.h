/* Shared mappings that the program could once write. /proc does not tell them from those that were
 * always read-only, which hold no pointers and are often huge. */
#ifndef GLEANER_ROOTS_ONCE_WRITABLE_H
#define GLEANER_ROOTS_ONCE_WRITABLE_H

#include "base/range.h"

/* Call before the program makes a range unwritable outside the heap. Async-signal-safe. */
void once_writable_note(struct range range);

/* May say yes wrongly, which costs only time. */
bool once_writable_overlaps(struct range range);

#endif
