/* Cuts forgotten queues loose from retained blocks.
 *
 * Each dequeued node still points to the next. So one retained block that points to an old node,
 * such as a dummy first node with a site of its own, would retain every later node although their
 * site is a confirmed leak. It shows as a structure that keeps growing under blocks that the
 * program does not use, from blocks that were reachable. */
#ifndef GLEANER_COLLECT_QUEUE_CUT_H
#define GLEANER_COLLECT_QUEUE_CUT_H

#include "base/bits.h"

/* Measures such structures, and once they have grown at consecutive censuses makes their first
 * nodes BLOCK_RETIRED. Lengths are judged relative to `allowance`. Runs at the end of a census. */
void queue_cut_run(size_t allowance);

#endif
