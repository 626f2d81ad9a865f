/* Roots in the memory of the process: every mapping that is not Gleaner's, however it was made. */
#ifndef GLEANER_ROOTS_MEMORY_H
#define GLEANER_ROOTS_MEMORY_H

#include "world/world.h"

/* Also flags the spans whose pages the program has changed. */
void memory_add_roots(const struct world *world, const struct stopped_thread *self);

/* Afterwards: the end of the block or mapping that a stack pointer is in, or 0. */
uintptr_t memory_stack_end(uintptr_t stack_pointer);

#endif
