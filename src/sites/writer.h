/* The one lock of this folder, held to add a rule, module, stack or trace. Its holder takes no
 * other lock of Gleaner's or the loader's, and does not allocate. */
#ifndef GLEANER_SITES_WRITER_H
#define GLEANER_SITES_WRITER_H

#include "base/bits.h"

/* False if this thread is already inside, as when a signal handler allocates. */
bool writer_enter(void);
void writer_leave(void);

#endif
