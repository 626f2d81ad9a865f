/* What the collector has reclaimed so far, by origin (graph/origin.h): the leaks that no check can
 * see any more. All calls need collector_lock. */
#ifndef GLEANER_GRAPH_RECLAIMED_H
#define GLEANER_GRAPH_RECLAIMED_H

#include "heap/sweep.h"

/* As a sweep's `before_reclaiming`. */
void reclaimed_count_block(struct span *span, size_t index, void *unused);

/* After each sweep. */
void reclaimed_count_classes(const struct sweep_totals *totals);

/* In the child of a fork. */
void reclaimed_forget(void);

/* Adds RECORD_RECLAIMED rows to the batch. False if there was once no memory to count a block. */
bool reclaimed_add_records(void);

#endif
