/* Takes the findings that rules match out of a report. */
#ifndef GLEANER_REPORT_SUPPRESS_H
#define GLEANER_REPORT_SUPPRESS_H

#include "report/report.h"

/* A rule that matches the head of a lost structure hides all of it; one that matches a member hides
 * that member. Records the use of each of `rules` (rules.h) that had a chance to match. */
void suppress_findings(struct report *report, const GPtrArray *rules);

#endif
