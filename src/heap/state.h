/* The state of a block is one byte, kept apart from the block.
 *
 * Apart, so that no stray write by the program can mislead the allocator, and a second free is
 * always recognised. A whole byte, so that threads change neighbouring states with plain stores.
 *
 *   FREE, SWEPT --refill--> CACHED --malloc--> LIVE --free--> CACHED --flush--> FREE
 *   LIVE --unreachable--> PROBATION --unreachable again--> SWEPT
 *   LIVE --unreachable, site not confirmed--> RETAINED --site confirmed--> PROBATION
 *   LIVE --free, under free=safe--> HELD --unreachable--> FREE
 *
 * Colour exists only while the world is stopped. A block that the program may own is white as it
 * stands, grey once found, and black once scanned. */
#ifndef GLEANER_HEAP_STATE_H
#define GLEANER_HEAP_STATE_H

#include <string.h>

#include "base/bits.h"
#include "os/lanes.h"

enum block_state {
  BLOCK_FREE,    /* In its span, ready for use. */
  BLOCK_SWEPT,   /* The same, but the program never freed it. Intact until it is used again. */
  BLOCK_CACHED,  /* In a thread's cache, or in transit. */
  BLOCK_ABSENT,  /* There is no block at this address. */
  BLOCK_RETIRED, /* Unreachable and never reused, so that a retained block's pointer to it ends
                    there. */

  /* The states that can be marked, all positive and above the others as signed bytes. */
  BLOCK_LIVE = 0x40,
  BLOCK_PROBATION, /* The last collection could not reach it. */
  BLOCK_RETAINED,  /* Unreachable, but its allocation site is not a confirmed leak. */
  BLOCK_OBSERVED,  /* LIVE, and reachable at a census. Its loss is evidence about its site. */
  BLOCK_KEPT,      /* A root, until it is freed. */
  BLOCK_HELD,      /* Freed, but something may still point to it. */
};

enum {
  STATE_REACHED = 0x80,   /* Grey or black. */
  STATE_UNSCANNED = 0x20, /* Grey. */
  STATE_COLOUR = STATE_REACHED | STATE_UNSCANNED,
  /* Set on white blocks during a trial trace, whose colours are removed afterwards. */
  STATE_ON_TRIAL = 0x10,
  /* The bits in which LIVE, PROBATION, RETAINED and OBSERVED differ. */
  STATE_VARIANT = 0x03,
};

/* Arrays of states are aligned to this many, and padded with BLOCK_ABSENT. */
enum { STATE_GROUP = 64 };

static inline bool state_is_white(uint8_t state) { return (int8_t)state >= BLOCK_LIVE; }
static inline bool state_is_in_use(uint8_t state) { return state & BLOCK_LIVE; }
static inline bool state_is_reached(uint8_t state) { return state & STATE_REACHED; }

/* In use, and not freed. */
static inline bool state_is_owned(uint8_t state) {
  return state_is_in_use(state) && (state & ~STATE_COLOUR) != BLOCK_HELD;
}

/* A state that another thread may be reading or writing. */
static inline uint8_t state_load(const uint8_t *state) {
  return __atomic_load_n(state, __ATOMIC_RELAXED);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the check overlooks the builtin. */
static inline void state_store(uint8_t *state, unsigned value) {
  __atomic_store_n(state, (uint8_t)value, __ATOMIC_RELEASE);
}

/* One bit for each state in a group that, under `mask`, equals `value`. */
static inline uint64_t states_matching(const uint8_t *group, uint8_t mask, uint8_t value) {
  uint64_t bits = 0;
#pragma GCC unroll 4
  for (unsigned at = 0; at < STATE_GROUP; at += LANE_COUNT)
    bits |= (uint64_t)lanes_to_bits((lanes_load(group + at) & (int8_t)mask) == (int8_t)value) << at;
  return bits;
}

/* One bit for each white block in a group that the program has neither freed nor kept. */
static inline uint64_t states_find_unreachable(const uint8_t *group) {
  return states_matching(group, (uint8_t) ~(STATE_VARIANT | STATE_ON_TRIAL), BLOCK_LIVE);
}

/* The same for black blocks. */
static inline uint64_t states_find_reachable(const uint8_t *group) {
  return states_matching(group, (uint8_t)~STATE_VARIANT, BLOCK_LIVE | STATE_REACHED);
}

/* Stores `value` in each state of `group` that has a bit in `blocks`. No other thread may write to
 * the group meanwhile. */
static inline void states_assign(uint8_t *group, uint64_t blocks, uint8_t value) {
  for (size_t at = 0; blocks; at += LANE_COUNT, blocks >>= LANE_COUNT)
    lanes_store(group + at, lanes_select(lanes_from_bits((uint16_t)blocks),
                                         (lanes){0} + (int8_t)value, lanes_load(group + at)));
}

/* Takes the lowest run of ones off `bits`, which has one. */
struct bit_run {
  unsigned first;
  unsigned length;
};

static inline struct bit_run take_bit_run(uint64_t *bits) {
  unsigned first = lowest_bit(*bits);
  uint64_t carried = *bits + ((uint64_t)1 << first);
  *bits &= carried;
  return (struct bit_run){first, (carried ? lowest_bit(carried) : STATE_GROUP) - first};
}

static inline uint64_t states_available(const uint8_t *group) {
  return states_matching(group, (uint8_t)~BLOCK_SWEPT, BLOCK_FREE);
}

#endif
