/* The spans of each size class, shared by all threads. */
#ifndef GLEANER_HEAP_CENTRAL_H
#define GLEANER_HEAP_CENTRAL_H

#include "heap/block.h"
#include "heap/budget.h"
#include "heap/claim.h"

/* Ends any present claim and makes one on a span with blocks available. The budget is ignored if
 * `overdraw` is set. */
enum heap_status central_claim(unsigned size_class, struct claim *claim, bool overdraw);

/* Ends the claim, if there is one. */
void central_unclaim(struct claim *claim);

/* Returns CACHED blocks of one class to their spans. */
void central_release(unsigned size_class, const struct slot *slots, size_t count);

/* For a block that is being freed. If it may hold pointers and heap/zeroing.h has credit, arranges
 * for it to be zeroed when it next leaves its span, and returns true: the caller must then free it
 * without a cache. Until then it is intact, since programs do read what they have just freed. */
bool central_request_zeroing(struct block block);

/* Breaks up spans that the collector emptied, until `wanted` bytes are idle or none is left. */
void central_release_swept(size_t wanted);

/* Gives SWEPT blocks back to the program, as far as no thread has claimed them. */
void central_rescue_swept(void);

/* As lock_comes_free, for each class in turn. */
bool central_locks_come_free(void);

/* The rest needs every class locked. */

void central_lock_all(void);
void central_unlock_all(void);

/* Takes account of blocks that the collector has just made SWEPT. */
void central_add_swept(struct span *span, size_t count);

/* Breaks up the spans that the collector emptied until at most `keep` bytes of them are left, and
 * gives that amount. Needs pages_lock. */
size_t central_shed_swept(size_t keep);

#endif
