/* The tree of holders, made small: blocks from one stack whose holders are in one group form a
 * group. Recursion is folded, so a list or a tree is one group however long or deep it is. */
#ifndef GLEANER_REPORT_HEAP_GROUPS_H
#define GLEANER_REPORT_HEAP_GROUPS_H

#include "report/heap/holders.h"

struct group {
  uint32_t parent;
  uint32_t root;  /* the group that stands for it */
  uint32_t depth; /* 0 for such a group, which has no blocks and no stack */
  uint32_t rival; /* the group of another root that reaches some of `shared` */
  const struct stack *stack;
  const struct frame *culprit;
  uint64_t first_size;
  struct record_amount amount;
  struct record_amount shared; /* the part of that which its root does not dominate */
  uint64_t bytes_below;        /* its own, and those of all groups below it */
};

/* Of struct group: one for each of the graph's roots, in order; then the rest, parents first. */
GArray *groups_find(const struct object_graph *graph, const struct holders *holders);

#endif
