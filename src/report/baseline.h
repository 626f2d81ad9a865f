/* The leaks of an earlier JSON report, which a later run is excused.
 *
 * Lines move, so leaks are matched by the functions on their stacks. One function can leak in
 * several places, so they are also counted: a baseline with two leaks through the same functions
 * excuses two, and a third is new. */
#ifndef GLEANER_REPORT_BASELINE_H
#define GLEANER_REPORT_BASELINE_H

#include "report/report.h"

struct baseline;

/* `text` is as text_file.h decodes it. An error starts with `file`. */
struct baseline *baseline_parse(const char *file, const char *text, GError **error);
struct baseline *baseline_load(const char *path, GError **error);
void baseline_free(struct baseline *baseline);

/* Moves the leaks that the baseline has from the report's findings to its `known`, noting their
 * growth. If `growth_fails`, those that grew stay. A baseline can be applied once. */
void baseline_apply(struct baseline *baseline, struct report *report, bool growth_fails);

/* The same for an earlier report of one process: a leak that has grown is split, so that only its
 * growth stays. */
void baseline_subtract(struct baseline *baseline, struct report *report);

#endif
