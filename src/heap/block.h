/* Single blocks: finding one, and passing it between the allocator and the program.
 *
 * A thread can be stopped, and a collection run, between any two of its instructions. The collector
 * leaves CACHED blocks alone and keeps whatever a register points to. So a block is safe if its
 * address is in a register whenever its state changes to or from LIVE. */
#ifndef GLEANER_HEAP_BLOCK_H
#define GLEANER_HEAP_BLOCK_H

#include "heap/span.h"

/* Makes the compiler keep the address itself, and not something computed from it, up to here. */
static ALWAYS_INLINE void keep_alive(const void *block) {
  __asm__ volatile("" : : "r"(block) : "memory");
}

/* A block in transit. */
struct slot {
  void *block;
  uint8_t *state;
};

/* CACHED to LIVE. */
static ALWAYS_INLINE void *slot_hand_over(const struct slot *slot) {
  void *block = slot->block;
  /* The compiler must not fetch the address again later, from memory that is not scanned. */
  __asm__ volatile("" : "+r"(block) : : "memory");
  state_store(slot->state, BLOCK_LIVE);
  return block;
}

/* From any state that the program owns, to CACHED. */
static ALWAYS_INLINE void slot_take_back(struct slot slot) {
  state_store(slot.state, BLOCK_CACHED);
  keep_alive(slot.block);
}

/* The common case of free and realloc: the state of the LIVE block of a size class that `start`
 * begins, with its unit; or NULL. */
static ALWAYS_INLINE uint8_t *live_state_at(const void *start, const struct unit **unit) {
  if (UNLIKELY(!heap_covers((uintptr_t)start))) return NULL;
  *unit = unit_at((uintptr_t)start);
  struct unit_position position = unit_position(*unit, (uintptr_t)start);
  if (UNLIKELY(!position.starts_class_block)) return NULL;
  uint8_t *state = (*unit)->states + position.index;
  if (UNLIKELY(state_load(state) != BLOCK_LIVE)) return NULL;
  /* Spares the callers a test. */
  if (!state) __builtin_unreachable();
  return state;
}

/* From any state that the program owns, to HELD. */
static ALWAYS_INLINE void slot_hold(struct slot slot) {
  state_store(slot.state, BLOCK_HELD);
  keep_alive(slot.block);
}

/* Where a block is, whatever its state. `span` is NULL if there is none. */
struct block {
  struct span *span;
  size_t index;
};

/* The block that `address` points into. */
static inline struct block block_at(uintptr_t address) {
  struct span *span = span_at(address);
  size_t index = span ? unit_position(unit_at(address), address).index : 0;
  return (struct block){span && index < span->capacity ? span : NULL, index};
}

static inline uint8_t *block_state(struct block block) { return &block.span->states[block.index]; }
static inline struct range block_range(struct block block) {
  return span_block(block.span, block.index);
}

/* Only where notes are kept. */
static inline struct block_note *block_note(struct block block) {
  return &block.span->notes[block.index];
}

/* Without notes, the usable size and site 0. */
static inline size_t block_requested_size(struct block block) {
  return block.span->block_size - (block.span->notes ? block_note(block)->slack : SPARE_BYTES);
}

/* Whether the address lies in a block, beyond the byte that follows what was asked for. */
static inline bool address_is_in_padding(uintptr_t address) {
  struct block block = block_at(address);
  return block.span && address - block_range(block).start > block_requested_size(block);
}

static inline uint32_t block_site(struct block block) {
  return block.span->notes ? block_note(block)->site : 0;
}

#endif
