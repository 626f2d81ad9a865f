/* From an address to its block.
 *
 * The heap is one range of addresses cut into units. A span is a run of units that holds blocks of
 * one size. A flat table has an entry for every unit, so that free and the marker find a block's
 * state with one load and one multiplication, and without a branch for unused or large units. */
#ifndef GLEANER_HEAP_UNIT_H
#define GLEANER_HEAP_UNIT_H

#include "base/range.h"

#define UNIT_BYTES (64 * KIB)
#define HEAP_LIMIT_BYTES ((size_t)1 << 43)
#define HEAP_LIMIT_UNITS (HEAP_LIMIT_BYTES / UNIT_BYTES)

/* Written when a span is made or ends; constant while any block of it is in use. */
struct unit {
  uint8_t *states;     /* Of the span's blocks; one BLOCK_ABSENT if the unit is unused. */
  uintptr_t start;     /* Of the span; 0 if the unit is unused. */
  uint64_t reciprocal; /* 2^64 / block_size, rounded up; 0 unless the span has a size class. */
  uint32_t block_size; /* UINT32_MAX unless the span has a size class. */
  uint32_t size_class;
};

/* The program's data is scanned and this with it, so neither number is the address of a block: the
 * first unit is never used. */
struct heap_map {
  uintptr_t base;
  size_t extent; /* Bytes that the table covers. Only grows, after the entries are written. */
  struct unit *units;
};

extern INTERNAL struct heap_map heap_map;

static inline bool heap_covers(uintptr_t address) {
  /* The extent first: once it is nonzero the rest is set. */
  size_t extent = __atomic_load_n(&heap_map.extent, __ATOMIC_ACQUIRE);
  return address - heap_map.base < extent;
}

static inline size_t unit_number(uintptr_t address) {
  return (address - heap_map.base) / UNIT_BYTES;
}

static inline uintptr_t unit_address(size_t number) { return heap_map.base + number * UNIT_BYTES; }
static inline size_t unit_count(void) { return heap_map.extent / UNIT_BYTES; }

static inline struct range unit_range(size_t first, size_t count) {
  return (struct range){unit_address(first), unit_address(first + count)};
}

/* The heap must cover `address`. */
static inline const struct unit *unit_at(uintptr_t address) {
  return &heap_map.units[unit_number(address)];
}

/* The high half of the product is the block's index. The low half is below the reciprocal exactly
 * when the offset divides evenly (Lemire, Kaser and Kurz, "Faster remainder by direct
 * computation"). */
struct unit_position {
  size_t index;
  bool starts_class_block;
};

static inline struct unit_position unit_position(const struct unit *unit, uintptr_t address) {
  unsigned __int128 product = (unsigned __int128)(address - unit->start) * unit->reciprocal;
  return (struct unit_position){(size_t)(product >> 64), (uint64_t)product < unit->reciprocal};
}

/* Read at the wrong alignment, a table of integers points into units whose number ends in the sign
 * byte of the integer before. One linked block there would keep a whole dead structure. */
static inline bool unit_attracts_false_pointers(size_t number) {
  uint8_t third_byte = (uint8_t)(unit_address(number) / UNIT_BYTES);
  return third_byte == 0 || third_byte == UINT8_MAX;
}

/* The rest is for heap/pages.c and heap/span.c, which serialise it. */

/* Chooses the heap's address, once. */
void units_place(void);

/* Extends the table to `count` units, the new ones unused. */
bool units_cover(size_t count);

void units_assign(size_t first, size_t count, struct unit entry);
void units_clear(size_t first, size_t count);

#endif
