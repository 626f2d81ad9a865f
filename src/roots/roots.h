/* Finding every root. */
#ifndef GLEANER_ROOTS_ROOTS_H
#define GLEANER_ROOTS_ROOTS_H

#include "roots/root.h"
#include "world/world.h"

/* Needs the world stopped, the heap locked, faults caught (os/fault.h) and os/touched.h open.
 * `self` is the calling thread as the program left it. Until roots_release, inaccessible pages that
 * hold data are readable, in the heap too.
 *
 * Stacks are roots below the stack pointer too, but for their scratch area (dead_stack.h).
 * The search for derived pointers reads unreachable blocks, which an audit would report. */
struct root_set roots_gather(const struct world *world, const struct stopped_thread *self,
                             bool includes_derived);

void roots_release(void);

#endif
