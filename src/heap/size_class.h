/* Block sizes: steps of 16 bytes up to 256, then eight to each doubling, which wastes at most an
 * eighth. A block is always larger than the request. Its spare byte makes a pointer just past the
 * program's data a pointer into the same block. */
#ifndef GLEANER_HEAP_SIZE_CLASS_H
#define GLEANER_HEAP_SIZE_CLASS_H

#include "heap/unit.h"

enum {
  BLOCK_ALIGNMENT = 16,
  SPARE_BYTES = 1,
  CLASS_COUNT = 96,
  LARGE_CLASS = CLASS_COUNT, /* Of a block that has a span to itself. */
  SMALL_REQUEST_LIMIT = 1024,
};

/* Requests from this size up are large. */
#define CLASS_REQUEST_LIMIT (256 * KIB)

/* Three bits below the leading one choose among the eight; 128 stands in for the linear range. */
#define CLASS_SHIFT(request) (60U - (unsigned)__builtin_clzll((request) | 128))
#define CLASS_OF(request) (((request) >> CLASS_SHIFT(request)) + (CLASS_SHIFT(request) - 4) * 8ULL)

extern INTERNAL const uint8_t small_request_classes[SMALL_REQUEST_LIMIT / BLOCK_ALIGNMENT];

static inline unsigned class_of_small(size_t request) {
  return small_request_classes[request / BLOCK_ALIGNMENT];
}

static inline unsigned class_of(size_t request) {
  return request < CLASS_REQUEST_LIMIT ? (unsigned)CLASS_OF(request) : LARGE_CLASS;
}

static inline size_t class_block_size(unsigned size_class) {
  if (size_class < 8) return ((size_t)size_class + 1) * BLOCK_ALIGNMENT;
  return (size_t)(9 + size_class % 8) << (3 + size_class / 8);
}

/* Whether realloc may leave `request` bytes in a block of this size. */
static inline bool block_suits(size_t block_size, size_t request) {
  return request < block_size && request + BLOCK_ALIGNMENT >= block_size / 2;
}

/* The first class that holds `request` and whose blocks all have `alignment`, a power of two. */
static inline unsigned class_of_aligned(size_t request, size_t alignment) {
  if (alignment <= BLOCK_ALIGNMENT) return class_of(request);
  /* Where classes are finer than the alignment, the next multiple of it is one. Where they are
   * coarser, all have it. */
  return alignment > UNIT_BYTES ? LARGE_CLASS : class_of(request | (alignment - 1));
}

/* The length of a span of this class, in units. */
size_t class_span_units(unsigned size_class);

#endif
