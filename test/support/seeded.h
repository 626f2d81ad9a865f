/* Repeatable random numbers for property tests. */
#ifndef GLEANER_TEST_SUPPORT_SEEDED_H
#define GLEANER_TEST_SUPPORT_SEEDED_H

#include <stdlib.h>

#include "base/bits.h"

/* srandom sets the seed. */
static inline size_t random_below(size_t bound) { return (size_t)random() % max_size(bound, 1); }
static inline bool one_in(size_t count) { return random_below(count) == 0; }

/* Below 2^bits, with every order of magnitude as likely as another. */
static inline size_t random_magnitude(unsigned bits) {
  return random_below((size_t)2 << random_below(bits));
}

#endif
