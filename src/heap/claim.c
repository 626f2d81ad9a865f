#include "heap/claim.h"

#include "heap/zeroing.h"

typedef uintptr_t slot_pair __attribute__((vector_size(sizeof(struct slot))));

/* Both fill slots downwards from `slot`, and give the last one filled. */

static ALWAYS_INLINE struct slot *take_group(const struct span *span, size_t group, bool scrubs,
                                             struct slot *slot) {
  uint8_t *states = span->states + group;
  uintptr_t start = span_block(span, group).start;
  slot_pair next = {start, (uintptr_t)states};
  const slot_pair step = {span->block_size, 1};
  if (scrubs) memset((void *)start, 0, STATE_GROUP * span->block_size);
  memset(states, BLOCK_CACHED, STATE_GROUP);
#pragma GCC unroll 8
  for (size_t i = 0; i < STATE_GROUP; i++, next += step) memcpy(--slot, &next, sizeof next);
  return slot;
}

/* A block at a time: the lengths of runs cannot be predicted, and the size of a block can. */
static ALWAYS_INLINE struct slot *take_some(const struct span *span, size_t group, uint64_t *bits,
                                            bool scrubs, struct slot *slot,
                                            const struct slot *last) {
  uint8_t *states = span->states + group;
  char *start = (char *)span_block(span, group).start;
  const size_t size = span->block_size;
  for (; *bits && slot > last; *bits &= *bits - 1) {
    size_t index = lowest_bit(*bits);
    char *block = start + index * size;
    state_store(&states[index], BLOCK_CACHED);
    *--slot = (struct slot){block, &states[index]};
    if (!scrubs) continue;
    if (size <= 4 * sizeof(lanes)) {
      size_t second = size > sizeof(lanes) ? sizeof(lanes) : 0;
      lanes_store(block, (lanes){0});
      lanes_store(block + second, (lanes){0});
      lanes_store(block + size - sizeof(lanes) - second, (lanes){0});
      lanes_store(block + size - sizeof(lanes), (lanes){0});
    } else {
      memset(block, 0, size);
    }
  }
  return slot;
}

static NOINLINE void zero_large_blocks(const struct span *span, const struct slot *slots,
                                       size_t count) {
  if (span->is_altered) return; /* Its pages may not be accessible. */
  for (size_t i = 0; i < count; i++)
    if (zeroing_is_needed(range_of(slots[i].block, span->block_size)))
      memset(slots[i].block, 0, span->block_size);
}

void claim_take(struct claim *claim, struct slot *slots, size_t count) {
  struct span *span = claim->span;
  bool needs_scrub = __atomic_load_n(&span->needs_scrub, __ATOMIC_RELAXED);
  bool scrubs = needs_scrub && span->block_size <= SCRUB_LIMIT;
  claim->remaining -= (uint32_t)count;
  size_t group = span->cursor;
  for (struct slot *slot = slots + count; slot > slots;) {
    uint64_t available = states_available(span->states + group);
    if (available == UINT64_MAX && slot - slots >= STATE_GROUP) {
      slot = take_group(span, group, scrubs, slot);
      available = 0;
    } else {
      slot = take_some(span, group, &available, scrubs, slot, slots);
    }
    if (!available) group = group + STATE_GROUP < span->capacity ? group + STATE_GROUP : 0;
  }
  span->cursor = (uint32_t)group;
  if (needs_scrub && !scrubs) zero_large_blocks(span, slots, count);
}
