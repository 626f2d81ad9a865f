/* Derived pointers: addresses that a compiler has moved out of their block.
 *
 * For `data[i - first]` in a loop, an optimiser may keep only `data - 8 * first` and `i`. This adds
 * the addresses that such values lead to as roots of kind ROOT_SHIFTED. */
#ifndef GLEANER_ROOTS_DERIVED_H
#define GLEANER_ROOTS_DERIVED_H

#include "world/world.h"

/* Needs what roots_gather needs, and areas.h listed. */
void derived_add_roots(const struct world *world, const struct stopped_thread *self);

#endif
