/* Calls that were interrupted before they had done anything. */
#ifndef GLEANER_WORLD_WAITS_H
#define GLEANER_WORLD_WAITS_H

#include "world/plan.h"

/* Plans to wait for the rest of the time. Only calls that are known to be safe to repeat are
 * touched: `close`, for one, has done its work even when it gives EINTR. */
enum course plan_wait(struct plan *plan);

/* What is left of `timeout`. The first use fixes the deadline, as if the call had begun when it was
 * stopped: the kernel does not tell how long it had been waiting. */
uint64_t plan_time_left(struct plan *plan, uint64_t timeout);

/* Adds a first leg that waits for `events` on the call's descriptor, for at most `time_left`. */
void plan_readiness(struct plan *plan, short events, uint64_t time_left, long result_on_timeout);

/* Whether a handler without SA_RESTART makes this call fail, where the kernel would repeat it. */
bool call_is_interruptible(const struct call *call);

#endif
