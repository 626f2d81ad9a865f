/* The black blocks of a marked heap. One is still reachable if some path to it has only pointers to
 * the starts of blocks, and otherwise possibly lost. Needs what marking needs. */
#ifndef GLEANER_GRAPH_KEPT_H
#define GLEANER_GRAPH_KEPT_H

#include "base/options.h"
#include "graph/records.h"
#include "roots/root.h"

/* Whether the blocks of a site count as roots. */
typedef bool site_test(uint32_t site);

/* Sums both kinds, and adds to the batch the RECORD_KEPT rows that `show` asks for. It leaves some
 * blocks grey. False if there is no memory. */
bool kept_add_records(struct root_set roots, site_test *is_exempt, enum shown_kinds show,
                      struct record_checked *totals);

#endif
