/* Hands the answer to an inquiry over to whoever asked (graph/inquiry.h). */
#ifndef GLEANER_GRAPH_COURIER_H
#define GLEANER_GRAPH_COURIER_H

#include "base/range.h"

bool courier_is_forbidden(void);

/* Holds out a stream of these records. False if nobody took it. Needs every signal blocked. */
bool courier_deliver(uint32_t ticket, struct range records);

#endif
