/* A vertex dominates another if every path from the entry to that one passes through it. */
#ifndef GLEANER_REPORT_HEAP_DOMINATORS_H
#define GLEANER_REPORT_HEAP_DOMINATORS_H

#include "report/heap/digraph.h"

/* The nearest dominator of each vertex, for g_free; NO_VERTEX for the entry and for what it does
 * not reach. Takes almost linear time on any graph, and does not recurse. */
uint32_t *dominators_find(struct digraph graph, uint32_t entry);

#endif
