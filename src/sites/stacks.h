/* Every distinct stack, as a tree: a stack is its innermost frame and the stack of the rest. So the
 * millions of stacks of a recursive program cost one node each. Stack 0 is the empty one.
 *
 * Stacks are told apart by a 64-bit hash alone, which a walk can compute without storing frames. */
#ifndef GLEANER_SITES_STACKS_H
#define GLEANER_SITES_STACKS_H

#include "os/cpu.h"
#include "os/table.h"
#include "sites/sites.h"

/* A return address, with its module in the bits that no address uses. */
typedef uint64_t packed_frame;

static inline packed_frame frame_pack(uintptr_t return_address, uint16_t module) {
  return return_address + module * (ADDRESS_MASK + 1);
}

static inline struct site_frame frame_unpack(packed_frame frame) {
  return (struct site_frame){frame & ADDRESS_MASK, (uint32_t)(frame / (ADDRESS_MASK + 1))};
}

/* A polynomial in the frames, so that it can be built from either end. */
struct stack_hash {
  uint64_t sum;
  uint64_t weight;
};

static inline struct stack_hash stack_hash_start(void) { return (struct stack_hash){0, 1}; }

static inline uint64_t frame_hash(packed_frame frame) {
  unsigned __int128 product = (unsigned __int128)frame * HASH_MULTIPLIER;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline void stack_hash_add_caller(struct stack_hash *hash, packed_frame frame) {
  hash->sum += frame_hash(frame) * hash->weight;
  hash->weight *= HASH_MULTIPLIER;
}

/* Returns a nonzero table key. */
static inline uint64_t stack_hash_get_key(struct stack_hash hash) {
  return hash.sum ? hash.sum : 1;
}

/* The state from which traces.h decides whether a stack or context gets another trace. */
struct trace_history {
  _Atomic uint32_t walk_count; /* Approximate: updates may be lost. */
  _Atomic uint32_t latest;     /* A trace, or 0. */
};

struct stack {
  packed_frame frame;
  uint32_t callers;
  uint32_t generation;
  struct trace_history history;
};

/* `stack` is not 0. */
struct stack *stacks_at(uint32_t stack);

/* The stack with this hash, or 0. */
uint32_t stacks_find(struct stack_hash hash);

/* The stack with these frames, innermost first, or 0 if there is no memory. Once there are very
 * many, a new one is cut short. Needs the writer's lock. */
uint32_t stacks_add(const packed_frame *frames, size_t depth);

/* In a forked child: the stacks so far stay readable, but are not found again. */
void stacks_begin_generation(void);

#endif
