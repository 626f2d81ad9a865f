/* A tree over the reachable blocks, in which each hangs from what holds it.
 *
 * That is its nearest dominator. A block that several roots reach may have none; it then hangs from
 * the block before it on a shortest path from one of those roots. */
#ifndef GLEANER_REPORT_HEAP_HOLDERS_H
#define GLEANER_REPORT_HEAP_HOLDERS_H

#include "report/heap/object_graph.h"

struct holders {
  uint32_t count;
  uint32_t *order;  /* the reachable blocks, each after its holder */
  uint32_t *holder; /* by block: a block or a root */
  uint32_t *rival;  /* by block: 0, or the vertex of a second root that reaches it */
};

/* Takes the pointers that do not count (root_rank) out of the graph, by making them loops. */
struct holders holders_find(struct object_graph *graph);
void holders_clear(struct holders *holders);

#endif
