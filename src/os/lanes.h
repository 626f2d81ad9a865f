/* Sixteen signed bytes at a time, with the vector instructions that every supported CPU has. A
 * comparison gives -1 in each lane where it holds. */
#ifndef GLEANER_OS_LANES_H
#define GLEANER_OS_LANES_H

#include <string.h>

#include "base/bits.h"

enum { LANE_COUNT = 16 };
typedef int8_t lanes __attribute__((vector_size(LANE_COUNT)));

static inline lanes lanes_load(const void *from) {
  lanes loaded;
  memcpy(&loaded, from, sizeof loaded);
  return loaded;
}

static inline void lanes_store(void *to, lanes value) { memcpy(to, &value, sizeof value); }

/* Adds 1 where `comparison` holds. A count may reach 255, which signed arithmetic cannot. */
static inline lanes lanes_count(lanes counts, lanes comparison) {
  typedef uint8_t unsigned_lanes __attribute__((vector_size(LANE_COUNT)));
  return (lanes)((unsigned_lanes)counts - (unsigned_lanes)comparison);
}

/* Returns `if_set` in the lanes where `mask` is -1, and `if_clear` where it is 0. */
static inline lanes lanes_select(lanes mask, lanes if_set, lanes if_clear) {
  return (mask & if_set) | (~mask & if_clear);
}

/* -1 in each lane whose bit is set. */
static inline lanes lanes_from_bits(uint16_t bits) {
  typedef uint64_t halves __attribute__((vector_size(LANE_COUNT)));
  const uint64_t each_byte = 0x0101010101010101;
  const uint64_t own_bit = 0x8040201008040201;
  halves spread = {(bits & 0xffU) * each_byte, (uint64_t)(bits >> 8) * each_byte};
  return (lanes)(spread & own_bit) != 0;
}

#include "os/lanes_x86_64.h"

#endif
