/* Dividing lost blocks into structures, each under one head, in linear time and without recursion.
 * records.h says what a head is. One call at a time. */
#ifndef GLEANER_GRAPH_STRUCTURES_H
#define GLEANER_GRAPH_STRUCTURES_H

#include "base/bits.h"

/* Block `i` points to the blocks edges[edge_starts[i]] up to edges[edge_starts[i + 1]]. */
struct block_graph {
  uint32_t count;
  const uint32_t *edge_starts;
  const uint32_t *edges;
  /* Of the blocks that could head a cycle, the one of lowest rank does. Memory is needed in
   * proportion to the highest. */
  const uint32_t *ranks;
};

struct membership {
  uint32_t head; /* A head's is itself. */
  bool cycle;    /* For a head: one of the blocks that it holds points back to it. */
  uint8_t state; /* Private. */
};

/* One membership for each block, valid until structures_release. NULL if there is no memory. The
 * graph is not empty. */
const struct membership *structures_find(struct block_graph graph);
void structures_release(void);

#endif
