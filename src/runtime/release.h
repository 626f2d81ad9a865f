/* Freeing beyond the inline path, and what to do about a pointer that is no live block. */
#ifndef GLEANER_RUNTIME_RELEASE_H
#define GLEANER_RUNTIME_RELEASE_H

#include "heap/cache.h"
#include "runtime/start.h"

/* The block that `start` begins, if the program may free it. If not, says so and gives none. `deed`
 * is "freed" or "reallocated", and `frame` that of the function that the program called. */
struct block block_to_release(void *start, const char *deed, const void *frame);

/* Frees or holds the old block of a realloc. `cache` may be NULL. */
void release_moved(struct cache *cache, struct block block, void *start);

/* The common case of free under free=safe. False, with nothing changed, in any other. */
static ALWAYS_INLINE bool try_hold(void *start) {
  const struct unit *unit = NULL;
  uint8_t *state = runtime_options.holds_frees ? live_state_at(start, &unit) : NULL;
  if (state) slot_hold((struct slot){start, state});
  return state;
}

/* `start` is not NULL. */
void release(void *start, const void *frame);

#endif
