/* What has grown since an earlier JSON heap report.
 *
 * Each stack's blocks are set against what the same stack had under the same root, and then against
 * what it had anywhere: memory that has only passed from one root to another has not grown. */
#ifndef GLEANER_REPORT_HEAP_GROWTH_H
#define GLEANER_REPORT_HEAP_GROWTH_H

#include "report/report.h"

struct earlier_heap;

/* An error starts with `path`. */
struct earlier_heap *earlier_heap_load(const char *path, GError **error);
void earlier_heap_free(struct earlier_heap *earlier);

/* Moves the report's findings to its `known`, and adds a finding for the growth of each that has
 * more bytes. An earlier heap can be applied once. */
void growth_apply(struct earlier_heap *earlier, struct report *report, bool growth_fails);

#endif
