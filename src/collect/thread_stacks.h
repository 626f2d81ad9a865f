/* Which parts of the threads' stacks are dead, so that a leak check can leave them out of its
 * roots. A stack that nobody has told us about stays a root as a whole. */
#ifndef GLEANER_COLLECT_THREAD_STACKS_H
#define GLEANER_COLLECT_THREAD_STACKS_H

#include "roots/root.h"
#include "world/world.h"

/* Each thread calls one of these for itself. */
void thread_stacks_note_main(void);
void thread_stacks_note_own(struct range stack, bool is_libcs);

/* The thread has been joined or detached, so nobody can still ask libc for its result. */
void thread_stacks_drop_result(uintptr_t thread_pointer);

void thread_stacks_before_fork(void);
/* `lost_threads`: this is the child of a parent that had several. */
void thread_stacks_after_fork(bool lost_threads);

/* The roots without those parts, and without the collector's guesses at shifted bases. `self` takes
 * the place of the caller's registers in `all`; it has finished if its stack pointer is 0. Valid
 * until the next call. Needs what roots_gather needs. */
struct root_set thread_stacks_trim(struct root_set all, const struct world *world,
                                   const struct stopped_thread *self);

#endif
