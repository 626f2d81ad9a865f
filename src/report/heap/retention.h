/* What holds the memory that is still reachable: the findings of a heap report. */
#ifndef GLEANER_REPORT_HEAP_RETENTION_H
#define GLEANER_REPORT_HEAP_RETENTION_H

#include "report/image.h"
#include "report/report.h"

/* Adds the roots and findings of `images` (of struct image), which census.h has accounted for. Each
 * reachable block is in exactly one finding. */
void retention_gather(struct report *report, const GPtrArray *images);

#endif
