/* What a running process says to each kind of inquiry. */
#ifndef GLEANER_RUNTIME_ANSWERS_H
#define GLEANER_RUNTIME_ANSWERS_H

#include "graph/inquiry.h"

/* Leaves the answer in the batch (graph/batch.h). `self` is the calling thread as the program left
 * it. From within pause_run_aside, in a signal handler: no lock but the heap's may be waited for.
 */
void answers_fill_batch(struct inquiry inquiry, struct stopped_thread self);

#endif
