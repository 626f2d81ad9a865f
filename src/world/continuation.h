/* Hiding a stop from the system call that it interrupted, whichever way the thread was stopped. */
#ifndef GLEANER_WORLD_CONTINUATION_H
#define GLEANER_WORLD_CONTINUATION_H

#include "world/stub.h"

/* Changes `site` so that the call ends as it would have without the stop; false if it needs no
 * change. If the call is to go on, the result becomes a restart code, so that a real signal still
 * interrupts it.
 *
 * Call it shortly before the thread resumes, from a thread that has the same descriptors.
 * `stopped_at` is a monotonic time no earlier than the interruption. `room` is unused memory
 * further down the thread's stack, or NULL to take it from just below the red zone. */
bool continue_call(struct call_site *site, uint64_t stopped_at, struct stub_frame *room);

/* Whether the call is one of the stub's legs, whose number need not be known. */
bool call_site_is_in_stub(const struct call_site *site);

#endif
