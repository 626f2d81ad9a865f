/* Marking beside the running program, for pause=short.
 *
 * A first pause finds the roots and makes a copy-on-write twin of the process (os/twin.h), which
 * marks. A second takes over its verdict and sweeps. The program needs no barrier in between, since
 * garbage stays garbage. Calls need collector_lock. */
#ifndef GLEANER_COLLECT_SNAPSHOT_H
#define GLEANER_COLLECT_SNAPSHOT_H

#include "collect/census_schedule.h"
#include "collect/retention.h"
#include "heap/site_tags.h"
#include "mark/ambiguous.h"
#include "roots/root.h"

/* What marking finds, beside colours, checksums and the site table. */
struct findings {
  size_t scanned;           /* In the first phase. */
  size_t retention_scanned; /* In the second. */
  size_t indirect_bytes;    /* As in struct retention_outcome. */
  struct queue_history queues;
  struct queue_history retention_queues;
  struct retention_totals retention;
  struct census_result census;
  /* Each is 0, or a block that was written to while on probation. */
  uintptr_t changed_block;
  uintptr_t changed_leaked_block; /* From a confirmed site, which has been vetoed. */
  site_id changed_site;
};

typedef struct findings examination(struct root_set roots, unsigned markers, void *context);

/* In the first pause. False if the caller has to mark by itself. */
bool snapshot_begin(struct root_set roots, examination *examine, void *context);

/* In the second, once the twin has stopped working. False, with nothing changed, if it failed. */
bool snapshot_apply(struct findings *findings);

#endif
