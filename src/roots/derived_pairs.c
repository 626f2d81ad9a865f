#include "roots/derived_pairs.h"

#include "heap/block.h"
#include "os/cpu.h"
#include "os/fault.h"
#include "roots/derived_filter.h"
#include "roots/machine_state.h"
#include "roots/memory.h"

enum {
  FRAME_SLOT_COUNT = 32,      /* Slots to each side of a base that count as the same frame. */
  INNERMOST_SLOT_COUNT = 128, /* Slots that are paired with the registers. */
  MAX_REGISTER_COUNT = 32,
  MAX_SCALE = 8, /* Of the processor's addressing modes. */
  MAX_SLOT_COUNT = 32 * KIB,
};

/* How far from the heap a base may lie. */
#define MAX_BASE_DISTANCE ((uintptr_t)1 << 38)

/* The registers, then the stack from its top. On the collector's stack, which is not scanned. */
struct thread_words {
  size_t register_count;
  size_t analysed_count; /* The words below this index are in frames that were analysed. */
  size_t count;
  uintptr_t words[MAX_REGISTER_COUNT + MAX_SLOT_COUNT];
};

/* Returns an empty range unless `address` is in a block that the program owns. */
static struct range find_owned_block(uintptr_t address) {
  struct block block = block_at(address);
  if (!block.span || !state_is_owned(*block_state(block))) return (struct range){0, 0};
  return block_range(block);
}

/* A word that starts a block is nearly always a plain pointer. Added to every counter nearby, it
 * would retain much garbage, so its sums count only in blocks that are likely to be arrays. */
static void try_index(uintptr_t base, struct range base_block, uintptr_t index) {
  if (index == 0) return;
  for (uintptr_t scale = 1; scale <= MAX_SCALE; scale *= 2) {
    uintptr_t address = base + index * scale;
    if (!heap_covers(address) || range_contains(base_block, address)) continue;
    if (base_block.start != base || range_size(find_owned_block(address)) >= MIN_ARRAY_BYTES)
      derived_filter_add_guess(address);
  }
}

static void try_indexes(uintptr_t base, struct range base_block, const uintptr_t *word,
                        const uintptr_t *end) {
  for (; word < end; word++) {
    try_index(base, base_block, *word);
    /* An int fills half a slot, and is widened when it is used. */
    uintptr_t low = (uintptr_t)(int32_t)*word;
    uintptr_t high = (uintptr_t)(int32_t)(*word >> 32);
    if (base_block.start == base || low == *word || heap_covers(*word)) continue;
    try_index(base, base_block, low);
    try_index(base, base_block, high);
  }
}

void derived_pairs_try_frame(uintptr_t base, const struct frame *frame) {
  uintptr_t words[FRAME_REGISTER_COUNT + FRAME_SLOT_COUNT];
  size_t count = 0;
  for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
    if (frame->registers[i].certainty) words[count++] = frame->registers[i].bits;
  uintptr_t slot = align_down(frame->registers[STACK_POINTER_REGISTER].bits, sizeof slot);
  for (; count < COUNT_OF(words) && slot < frame->stack.end && fault_probe((const void *)slot);
       slot += sizeof slot)
    words[count++] = *(const uintptr_t *)slot;
  try_indexes(base, (struct range){0, 0}, words, words + count);
}

static void try_bases(const struct thread_words *thread) {
  const uintptr_t *words = thread->words;
  size_t innermost_end = min_size(thread->register_count + INNERMOST_SLOT_COUNT, thread->count);
  for (size_t i = 0; i < thread->count; i++) {
    uintptr_t base = words[i];
    if (base - (heap_map.base - MAX_BASE_DISTANCE) >= heap_map.extent + 2 * MAX_BASE_DISTANCE)
      continue;
    struct range block = find_owned_block(base);
    /* Plain pointers are most of the cost and of the wrong guesses. */
    if (block.start == base && i < thread->analysed_count) continue;
    if (i < thread->register_count) {
      try_indexes(base, block, words, words + innermost_end);
      continue;
    }
    if (i < innermost_end) try_indexes(base, block, words, words + thread->register_count);
    try_indexes(base, block, words + max_size(excess(i, FRAME_SLOT_COUNT), thread->register_count),
                words + min_size(i + FRAME_SLOT_COUNT + 1, thread->count));
  }
}

void derived_pairs_add_roots(const struct stopped_thread *thread, uintptr_t analysed_end) {
  struct thread_words copy;
  const size_t word_bytes = sizeof *copy.words;
  copy.register_count = min_size(range_size(thread->registers) / word_bytes, MAX_REGISTER_COUNT);
  copy.count = copy.register_count;
  memcpy(copy.words, (const void *)thread->registers.start, copy.count * word_bytes);

  uintptr_t slot = align_down(thread->stack_pointer, word_bytes);
  /* Only a thread that was interrupted can be in a leaf function. */
  if (!range_is_empty(thread->vectors)) slot -= RED_ZONE_BYTES;
  uintptr_t stack_end = memory_stack_end(thread->stack_pointer);
  /* Above a thread's control block lies some other memory. */
  if (thread->thread_pointer > slot) stack_end = min_size(stack_end, thread->thread_pointer);
  stack_end = min_size(stack_end, slot + MAX_SLOT_COUNT * word_bytes);

  /* The innermost callees of the first frame that was not analysed have saved its registers. */
  copy.analysed_count =
      excess(excess(analysed_end, slot) / word_bytes + copy.count, INNERMOST_SLOT_COUNT);
  for (uintptr_t end; slot < stack_end; slot = end) {
    end = min_size(align_down(slot, PAGE_BYTES) + PAGE_BYTES, stack_end);
    if (fault_copy(copy.words + copy.count, (const void *)slot, end - slot))
      copy.count += (end - slot) / word_bytes;
  }
  try_bases(&copy);
}
