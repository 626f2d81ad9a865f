/* Limits the garbage that a guessed root can retain.
 *
 * A wrong guess at an array retains that array. A wrong guess at a leaked node of a queue retains
 * every later node, and the same stale words repeat the guess in each collection. */
#ifndef GLEANER_ROOTS_DERIVED_FILTER_H
#define GLEANER_ROOTS_DERIVED_FILTER_H

#include "base/bits.h"

/* A block of this size is more likely an array than a node. */
enum { MIN_ARRAY_BYTES = 256 };

/* Call once in each collection, before derived_filter_add_guess. */
void derived_filter_begin_collection(void);

/* Makes `address` a root if it is in an allocated block, unless that block is a node of a long
 * linked list. Needs faults caught (os/fault.h). */
void derived_filter_add_guess(uintptr_t address);

#endif
