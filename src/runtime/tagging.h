/* Gives each new block its allocation site id, once the heap is large enough to be collected. */
#ifndef GLEANER_RUNTIME_TAGGING_H
#define GLEANER_RUNTIME_TAGGING_H

#include "heap/cache.h"
#include "sites/site_ids.h"

/* Enables tagging if the options need it. Call before each automatic collection, with no lock held;
 * a failure is retried then. */
void tagging_start(void);

/* Pops a block from `bin`, whose top is `top` and which is not empty. `origin` is the nonzero
 * result of site_tags_get_origin. */
static ALWAYS_INLINE void *tagging_pop_block(struct bin *bin, struct slot *top, uintptr_t origin,
                                             site_id id) {
  bin->top = --top;
  struct slot slot = *top;
  *site_tags_locate_from(origin, slot.state) = id;
  return slot_hand_over(&slot);
}

/* A site id, or TAG_NOT_CAPTURED. */
typedef int pending_tag;
enum { TAG_NOT_CAPTURED = -1 };

/* Call before an allocation, so that the capture cannot spill the new address to the stack. `frame`
 * is as for sites_capture. */
static ALWAYS_INLINE pending_tag tagging_begin(const void *frame) {
  if (!site_tags_are_enabled()) return TAG_NOT_CAPTURED;
  const struct trace *trace = site_ids_match_guess(frame);
  return LIKELY(trace) ? trace->site_id : site_ids_capture(frame);
}

/* Tags and returns `block`, which has just been allocated or is NULL. Tagging may have been enabled
 * since tagging_begin, and the block may even have had a tagged owner since. Until this returns,
 * the calling thread keeps the block reachable, so no collection acts on that owner's tag. */
static ALWAYS_INLINE void *tagging_finish(void *block, pending_tag tag, const void *frame) {
  if (UNLIKELY(!block) || !site_tags_are_enabled()) return block;
  if (UNLIKELY(tag == TAG_NOT_CAPTURED)) tag = site_ids_capture(frame);
  const struct unit *unit = unit_at((uintptr_t)block);
  *site_tags_locate(unit->states + unit_position(unit, (uintptr_t)block).index) = (site_id)tag;
  keep_alive(block);
  return block;
}

#endif
