/* Derived pointers that are guessed without the program's code.
 *
 * This tries base + index * scale for words that are close together in the registers or
 * on the stack. It covers frames that derived_frames.h cannot reach, and indexes that the analysis
 * cannot compute, such as the result of a call. */
#ifndef GLEANER_ROOTS_DERIVED_PAIRS_H
#define GLEANER_ROOTS_DERIVED_PAIRS_H

#include "roots/expression.h"
#include "world/world.h"

/* Tries `base`, to which the code adds an unknown index, with the words of `frame`. */
void derived_pairs_try_frame(uintptr_t base, const struct frame *frame);

/* `analysed_end` is the result of derived_frames_add_roots. */
void derived_pairs_add_roots(const struct stopped_thread *thread, uintptr_t analysed_end);

#endif
