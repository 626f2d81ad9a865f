/* The allocation site id of each block, in an array parallel to the block states, so that malloc
 * computes a tag's address from the state's address without a lookup.
 *
 * Tagging starts disabled, so that a small process pays nothing for it. A block that was allocated
 * before it was enabled has SITE_ID_NONE. */
#ifndef GLEANER_HEAP_SITE_TAGS_H
#define GLEANER_HEAP_SITE_TAGS_H

#include "base/bits.h"

typedef uint16_t site_id;

enum { SITE_ID_NONE = 0, SITE_ID_COUNT = UINT16_MAX + 1 };

/* The tag address for a state at address 0. Zero until tagging is enabled, then constant. */
extern INTERNAL uintptr_t site_tags_origin;

/* Enables tagging permanently. Returns false if there is no memory, or no thread cache or span yet.
 * Requires pages_lock. */
bool site_tags_enable(void);

/* Maps the tags of all state arrays, if tagging is enabled. Returns false if there is no memory.
 * Requires pages_lock. */
bool site_tags_cover_states(void);

/* Returns site_tags_origin. malloc loads it once, for both the test and the tag's address. */
static inline uintptr_t site_tags_get_origin(void) {
  return __atomic_load_n(&site_tags_origin, __ATOMIC_ACQUIRE);
}

static inline bool site_tags_are_enabled(void) { return site_tags_get_origin(); }

static inline site_id *site_tags_locate_from(uintptr_t origin, const uint8_t *state) {
  return (site_id *)(origin + (uintptr_t)state * sizeof(site_id));
}

/* Returns the tag of the block whose state is at `state`. Tagging must be enabled. */
static inline site_id *site_tags_locate(const uint8_t *state) {
  return site_tags_locate_from(site_tags_origin, state);
}

#endif
