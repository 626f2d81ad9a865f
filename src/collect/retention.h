/* The second marking phase. Unreachable blocks of sites that are not confirmed leaks are retained,
 * with all that they reach. Runs after the first phase, and requires what marking does. */
#ifndef GLEANER_COLLECT_RETENTION_H
#define GLEANER_COLLECT_RETENTION_H

#include "mark/ambiguous.h"

enum reclaimed_sites { SITES_NONE, SITES_CONFIRMED, SITES_NOT_VETOED };

/* In bytes of whole blocks, after the first phase. */
struct retention_totals {
  size_t open;         /* White, and from a site that may be confirmed later. */
  size_t vetoed;       /* White, and from a site that never will. */
  bool has_releasable; /* A white block is freed, or from a site that may be reclaimed. */
};

/* Classifies the white blocks, sets `has_unconfirmed` in their spans, and counts the events of the
 * site table. */
struct retention_totals retention_survey(enum reclaimed_sites sites);

/* Vetoes each site of which a retained block has changed. Call it before the survey on which any
 * such block is reclaimed. */
void retention_verify(void);

struct retention_outcome {
  size_t scanned;
  size_t
      indirect_bytes; /* Freed or reclaimable, and kept only because retained blocks reach them. */
};

/* Marks from the white blocks that may not be reclaimed, with up to `marker_count` threads, and
 * puts earlier retained blocks that now may on probation. `totals` is from the latest survey. */
struct retention_outcome retention_mark(struct retention_totals totals, unsigned marker_count,
                                        struct queue_history *queues, bool is_partial);

#endif
