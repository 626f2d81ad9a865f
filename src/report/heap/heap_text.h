/* The parts of the text that are particular to a heap report. Other formats quote them. */
#ifndef GLEANER_REPORT_HEAP_HEAP_TEXT_H
#define GLEANER_REPORT_HEAP_HEAP_TEXT_H

#include "report/formats.h"

/* "global session_table -> 3,000 blocks from add_session (cache.c:41), 29 MiB", unended. */
void append_retainer_headline(GString *out, const struct finding *finding);

/* What follows the headline and the origin. */
void append_retainer_details(const struct rendering *rendering, const struct finding *finding);

/* What follows the findings: how many were left out, and the largest roots. */
void append_heap_overview(const struct rendering *rendering);

/* Unended. */
void append_heap_verdict(GString *out, const struct report *report);

#endif
