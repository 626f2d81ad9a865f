/* How far the heap may grow before the next collection. Pure arithmetic, in bytes. */
#ifndef GLEANER_COLLECT_PACER_H
#define GLEANER_COLLECT_PACER_H

#include "base/bits.h"

/* No program collects before it has this much in use. */
#define PACER_FIRST_LIMIT (8 * MIB)

struct cycle_figures {
  size_t scanned;  /* The work of marking: live blocks and roots. */
  size_t floating; /* Kept without proof, by a partial collection or since the marking began. */
  size_t newly_dead;
  size_t released; /* Freed under free=safe, and no longer held. */
  size_t on_probation;
  size_t grown; /* Net, since the cycle before. */
  size_t freed;
  size_t newly_retained;     /* A part of `newly_dead`. */
  size_t undecided;          /* Retained, and perhaps to be reclaimed after a later census. */
  size_t retention_scanned;  /* The work of the second marking phase. */
  size_t confirmation_bytes; /* The allowance under which a site was last confirmed, or 0. */
  size_t census_step;        /* The growth of retained blocks that makes a census worthwhile. */
};

size_t pacer_growth_after(const struct cycle_figures *cycle);

/* How long the program waits for a twin before the heap grows by `step` more, or UINT64_MAX. The
 * heap had `first_in_use` when the twin began, and `live` after the cycle before. */
uint64_t pacer_get_twin_timeout_ns(size_t first_in_use, size_t live, size_t in_use, size_t step);

/* For when a collection could not run, or could not be trusted. */
size_t pacer_growth_after_failure(size_t in_use);

/* `growth`, cut to suit what a control group has left. */
size_t pacer_fit(size_t growth, size_t headroom);

/* A group can seem full and still give memory: it swaps, its limit is soft, or the kernel drops its
 * own caches. Then what the heap has gained since counts as headroom, so that it need not grow by
 * the least step for ever. `full_at` is the caller's to keep, and starts at SIZE_MAX. */
size_t pacer_headroom(size_t *full_at, size_t in_use, size_t reported);

#endif
