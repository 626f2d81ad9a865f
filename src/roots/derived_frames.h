/* Derived pointers that the program's code reveals: for each frame of a thread, the addresses that
 * its function will compute from its registers and stack slots (code_summary.h). */
#ifndef GLEANER_ROOTS_DERIVED_FRAMES_H
#define GLEANER_ROOTS_DERIVED_FRAMES_H

#include "world/world.h"

/* Returns the address on the thread's stack below which every frame was analysed completely. */
uintptr_t derived_frames_add_roots(const struct stopped_thread *thread);

#endif
