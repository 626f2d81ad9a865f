/* Merges the findings of many images into one report. */
#ifndef GLEANER_REPORT_GATHER_H
#define GLEANER_REPORT_GATHER_H

#include "report/image.h"
#include "report/report.h"

/* `images` holds struct image, parents before their children. Fills in the findings of the kinds
 * that the report lists, and the totals. */
void gather_findings(struct report *report, const GPtrArray *images);

#endif
