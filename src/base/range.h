/* Half-open address ranges. */
#ifndef GLEANER_BASE_RANGE_H
#define GLEANER_BASE_RANGE_H

#include "base/bits.h"

struct range {
  uintptr_t start;
  uintptr_t end;
};

static inline struct range range_of(const void *start, size_t size) {
  return (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

static inline bool range_is_empty(struct range range) { return range.start >= range.end; }
static inline size_t range_size(struct range range) { return excess(range.end, range.start); }

static inline bool range_contains(struct range range, uintptr_t address) {
  return address >= range.start && address < range.end;
}

/* Empty if they do not meet. */
static inline struct range range_intersection(struct range a, struct range b) {
  return (struct range){max_size(a.start, b.start), min_size(a.end, b.end)};
}

static inline bool ranges_overlap(struct range a, struct range b) {
  return !range_is_empty(range_intersection(a, b));
}

/* Receives the ranges that a producer finds. */
typedef void range_visitor(struct range range, void *context);

#endif
