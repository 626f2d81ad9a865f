/* Where a shared mapping holds data. Page tables do not say: the data outlives its entries there.
 * And reading a hole in shared memory would fill it. */
#ifndef GLEANER_ROOTS_SHARED_H
#define GLEANER_ROOTS_SHARED_H

#include "os/mappings.h"

/* Visits those parts, or more, or raises a doubt. True if it went by residence, and so has missed
 * any in swap. */
bool shared_each_with_data(const struct mapping *mapping, range_visitor *visit, void *context);

#endif
