#include "roots/once_writable.h"

#include <stdatomic.h>

/* Each slot is the hull of the ranges that fell to it. Slots only widen, so they need no lock. */
enum { SLOT_COUNT = 256, SLOT_GRAIN_LOG = 24 };

static struct {
  _Atomic uintptr_t inverted_start; /* So that zero means none. */
  _Atomic uintptr_t end;
} slots[SLOT_COUNT];

static void raise_to(_Atomic uintptr_t *bound, uintptr_t value) {
  uintptr_t seen = *bound;
  while (seen < value && !atomic_compare_exchange_weak(bound, &seen, value)) continue;
}

void once_writable_note(struct range range) {
  size_t slot = (range.start >> SLOT_GRAIN_LOG) % SLOT_COUNT;
  raise_to(&slots[slot].inverted_start, ~range.start);
  raise_to(&slots[slot].end, range.end);
}

bool once_writable_overlaps(struct range range) {
  for (size_t i = 0; i < SLOT_COUNT; i++)
    if (ranges_overlap(range, (struct range){~slots[i].inverted_start, slots[i].end})) return true;
  return false;
}
