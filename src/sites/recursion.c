#include "sites/recursion.h"

#include "sites/stacks.h"

/* By stack: the first one seen that folds to the same, or 0. Callers have lower numbers. */
static struct region leaders = {.limit = GIB};
static struct table by_call = {.memory.limit = 8 * GIB}; /* A caller's leader and a frame. */

static uint32_t *leader_of(uint32_t stack) { return (uint32_t *)leaders.base + stack; }

/* Its callers have their leaders. */
static uint32_t choose_leader(uint32_t stack) {
  packed_frame frame = stacks_at(stack)->frame;
  uint32_t caller = *leader_of(stacks_at(stack)->callers);
  uint64_t key = (frame_hash(frame) + caller * HASH_MULTIPLIER) << 1 | 1;
  uint32_t leader = (uint32_t)table_get(&by_call, key);
  if (leader) return leader;
  for (leader = caller; leader && stacks_at(leader)->frame != frame;)
    leader = *leader_of(stacks_at(leader)->callers);
  if (!leader) leader = stack;
  table_put(&by_call, key, leader);
  return leader;
}

uint32_t recursion_fold(uint32_t site) {
  uint32_t stack = site >> SITE_ALLOCATOR_BITS;
  if (!stack || !region_reserve(&leaders, (stack + 1) * sizeof stack)) return site;
  uint32_t unled[SITE_MAX_FRAMES];
  size_t count = 0;
  for (uint32_t at = stack; at && !*leader_of(at); at = stacks_at(at)->callers) {
    if (count == SITE_MAX_FRAMES) return site;
    unled[count++] = at;
  }
  while (count--) *leader_of(unled[count]) = choose_leader(unled[count]);
  return *leader_of(stack) << SITE_ALLOCATOR_BITS | site_allocator(site);
}

void recursion_forget(void) {
  leaders.used = leaders.mapped;
  region_reset(&leaders, 0);
  table_clear(&by_call);
}
