/* Calls that would have moved all their data, had they not been interrupted part of the way. */
#ifndef GLEANER_WORLD_TRANSFERS_H
#define GLEANER_WORLD_TRANSFERS_H

#include "world/plan.h"

/* Plans to move what follows the frame's `done`. A count that was short for another reason at the
 * very moment of the stop is continued too; that reason then ends it again. */
enum course plan_transfer(struct plan *plan);

#endif
