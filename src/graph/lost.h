/* The white blocks of a marked heap, as RECORD_LOST rows. Needs what marking needs. */
#ifndef GLEANER_GRAPH_LOST_H
#define GLEANER_GRAPH_LOST_H

#include <stdbool.h>

#include "graph/records.h"

/* Adds the rows to the batch, and their sum to `total`. False if there is no memory. */
bool lost_add_records(struct record_amount *total);

#endif
