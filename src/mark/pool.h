/* The work that markers share: roots, spans with grey blocks, and edges that a busy marker can
 * spare. Grey is a state of the block and the list runs through the spans, so there is always room.
 */
#ifndef GLEANER_MARK_POOL_H
#define GLEANER_MARK_POOL_H

#include "mark/marker.h"
#include "roots/root.h"

void pool_begin(const struct root *roots, size_t count);

/* Counts the caller as a busy marker. */
void pool_join(void);

/* Makes the block at `address` grey, if it is white. */
void pool_shade(uintptr_t address);

/* Makes each of the span's blocks in this state grey. Only while nobody marks. */
void pool_shade_all(struct span *span, uint8_t state);

/* Whether a marker is waiting for work, and none is on offer. */
bool pool_is_starved(void);

/* Whether there is work that another marker could take. */
bool pool_has_work(void);

/* Moves the older half of the marker's edges, which lead to the most, into the pool. */
void pool_donate(struct marker *marker);

struct work {
  enum { SCAN_EDGES, SCAN_ROOT, SCAN_AMBIGUOUS_ROOT, SCAN_LARGE_PART, SCAN_GREY_BLOCKS } kind;
  struct range range; /* For a root or a part of a large block. */
  struct span *span;
};

/* For a marker with no edges left. Waits for work, and gives false once all markers are waiting. */
bool pool_take(struct marker *marker, struct work *work);

#endif
