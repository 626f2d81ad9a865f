/* The whole object graph, as graph/object_records.h describes it. It colours nothing, but needs
 * what marking needs. */
#ifndef GLEANER_GRAPH_OBJECTS_H
#define GLEANER_GRAPH_OBJECTS_H

#include "graph/numbers.h"
#include "roots/root.h"
#include "world/world.h"

/* Adds all but the closing RECORD_CHECKED to the batch. With a `sink`, the batch stays small.
 * labelled_roots_add describes the two sets of roots. Gives NULL, or why it could not. */
const char *objects_add_records(struct root_set roots, struct root_set collector_roots,
                                const struct world *world, const struct stopped_thread *self,
                                records_sink *sink);

#endif
