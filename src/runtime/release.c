#include "runtime/release.h"

#include <dlfcn.h>
#include <link.h>

#include "collect/collector.h"
#include "heap/central.h"
#include "heap/heap.h"
#include "os/notice.h"
#include "runtime/start.h"
#include "runtime/thread.h"

enum { MOST_COMPLAINTS = 16 };

static bool is_first_from(uintptr_t call) {
  static _Atomic uintptr_t seen[MOST_COMPLAINTS];
  for (size_t i = 0; i < MOST_COMPLAINTS; i++) {
    uintptr_t earlier = 0;
    if (atomic_compare_exchange_strong(&seen[i], &earlier, call)) return true;
    if (earlier == call) break;
  }
  return false;
}

/* Once for each place in the code: a mistake in a loop must not fill the log. */
__attribute__((cold)) static void complain(const void *start, const char *deed, const char *fault,
                                           const void *frame) {
  uintptr_t call = ((const uintptr_t *)frame)[1] - 1;
  if (!is_first_from(call)) return;
  runtime_start();
  struct dl_find_object object = {0};
  const struct link_map *module =
      _dl_find_object((void *)call, &object) == 0 ? object.dlfo_link_map : NULL;
  notice("ignored: the program %s %p, which %s (at %s+0x%lx)", deed, start, fault,
         module && *module->l_name ? module->l_name : "program",
         call - (module ? module->l_addr : 0));
}

struct block block_to_release(void *start, const char *deed, const void *frame) {
  struct block block = block_at((uintptr_t)start);
  if (UNLIKELY(!block.span || block_range(block).start != (uintptr_t)start)) {
    complain(start, deed, "is not an allocated block: an invalid or double free", frame);
    return (struct block){0};
  }
  uint8_t state = state_load(block_state(block));
  if (LIKELY(state == BLOCK_LIVE || state == BLOCK_OBSERVED || state == BLOCK_KEPT)) return block;
  if (state != BLOCK_RETAINED && state != BLOCK_PROBATION && state != BLOCK_SWEPT &&
      state != BLOCK_RETIRED) {
    complain(start, deed, "is free already: a double free", frame);
    return (struct block){0};
  }
  collector_on_hidden_pointer(strcmp(deed, "freed") == 0 ? SITE_FREED : SITE_REALLOCATED, block);
  /* A block that was reclaimed may be past rescue. */
  block = block_at((uintptr_t)start);
  return block.span && state_is_owned(state_load(block_state(block))) ? block : (struct block){0};
}

static void release_block(struct cache *cache, struct block block, void *start) {
  if (runtime_options.holds_frees)
    slot_hold((struct slot){start, block_state(block)});
  else
    heap_free(!runtime_keeps_notes() && central_request_zeroing(block) ? NULL : cache, block,
              start);
  thread_select_free_path();
}

/* Growing a buffer does not show that a program frees (collect/sampling.h). */
void release_moved(struct cache *cache, struct block block, void *start) {
  unsigned size_class = block.span->size_class;
  release_block(cache, block, start);
  if (size_class != LARGE_CLASS && !runtime_options.holds_frees)
    cache_uncount_free(cache, size_class);
}

void release(void *start, const void *frame) {
  struct block block = block_to_release(start, "freed", frame);
  if (block.span) release_block(thread_cache_for_free(), block, start);
}
