/* The object graph of one image (graph/object_records.h), with its stacks and roots named. */
#ifndef GLEANER_REPORT_HEAP_OBJECT_GRAPH_H
#define GLEANER_REPORT_HEAP_OBJECT_GRAPH_H

#include "report/heap/digraph.h"
#include "report/heap/heap_root.h"
#include "report/stack_table.h"

/* Its vertices are the blocks, then the roots, then an entry that points to each root. */
struct object_graph {
  struct digraph edges;
  uint32_t blocks;
  uint64_t *sizes;
  uint32_t *origins; /* of each block, a position in `stacks` */
  GPtrArray *stacks; /* distinct; a block that has none gets one that stands for its size */
  GPtrArray *roots;  /* of struct heap_root, by rank, kind and label; it owns them */
};

static inline uint32_t graph_entry(const struct object_graph *graph) {
  return graph->edges.count - 1;
}

/* Reads the last whole graph of the image. Gives NULL, or why it cannot, to follow "NAME was not
 * checked: ". Either way the graph has to be cleared. */
const char *object_graph_read(struct object_graph *graph, const struct image *image,
                              struct stack_table *stacks);
void object_graph_clear(struct object_graph *graph);

#endif
