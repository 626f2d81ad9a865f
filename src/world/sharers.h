/* Processes that the program has cloned to share its memory. They are not its threads, so no pause
 * stops them or sees their registers. Free of locks: any task may call these, from anywhere. */
#ifndef GLEANER_WORLD_SHARERS_H
#define GLEANER_WORLD_SHARERS_H

#include "base/bits.h"

/* Call before a clone with these flags, and pass what it gives to sharers_note_result. */
struct sharer *sharers_expect(unsigned long flags);

/* `id` is what clone gave: negative on failure, and 0 in the child. */
void sharers_note_result(struct sharer *sharer, long id);

bool sharers_may_live(void);

/* In the child of a fork. */
void sharers_forget(void);

#endif
