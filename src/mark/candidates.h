/* Tagged and unaligned candidates: removing the tag, and judging each by the data around it.
 *
 * Random data holds an address in the heap once in 2^48 / heap size bytes, and nearly always in one
 * of these two forms. A candidate is therefore an ambiguous reference (mark/deferred.h) if it is
 * isolated and the 256 bytes on either side of it look random. Aligned words without a tag never
 * are. */
#ifndef GLEANER_MARK_CANDIDATES_H
#define GLEANER_MARK_CANDIDATES_H

#include "mark/marker.h"

/* The scanner adds this to the six bytes of an unaligned candidate. */
#define UNALIGNED_TAG ((uintptr_t)1 << 48)

/* Chance does not produce this many candidates in a row with at most MAX_DENSE_GAP_BYTES scanned
 * between them. So the rest of such a run is real, and is not examined, which would be slow. */
enum { MIN_DENSE_TAG_COUNT = 16, MAX_DENSE_GAP_BYTES = 16 * KIB };

/* Whether candidates_resolve would now examine the source of a candidate. */
static inline bool candidates_need_source(const struct marker *marker) {
  return marker->policy.defers_ambiguous && (marker->dense_tag_count < MIN_DENSE_TAG_COUNT ||
                                             marker->scanned >= marker->dense_run_end);
}

/* Removes the tags of the edges in [first, top), removes those that are not to be followed now, and
 * returns the new top. The edges were found in `source`, which is readable; if that is empty,
 * all count as real. */
uintptr_t *candidates_resolve(struct marker *marker, uintptr_t *first, const uintptr_t *top,
                              struct range source);

#endif
