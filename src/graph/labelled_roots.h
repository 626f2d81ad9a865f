/* The roots of an object graph, each with what the command needs to name it. */
#ifndef GLEANER_GRAPH_LABELLED_ROOTS_H
#define GLEANER_GRAPH_LABELLED_ROOTS_H

#include "graph/numbers.h"
#include "roots/root.h"
#include "world/world.h"

/* Adds their records to the batch, once the blocks are numbered. `collector_roots` is empty, or has
 * the ambiguous roots to list as such, in place of those in `roots`. False if there is no memory.
 */
bool labelled_roots_add(struct numbers *numbers, struct root_set roots,
                        struct root_set collector_roots, const struct world *world,
                        const struct stopped_thread *self);

#endif
