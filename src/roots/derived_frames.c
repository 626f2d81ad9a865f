#include "roots/derived_frames.h"

#include "heap/block.h"
#include "os/cpu.h"
#include "roots/areas.h"
#include "roots/derived_filter.h"
#include "roots/derived_pairs.h"
#include "roots/list.h"
#include "roots/machine_state.h"
#include "roots/memory.h"
#include "roots/summary_cache.h"

enum { MAX_STACK_SWITCH_COUNT = 8 };

/* `latest_block` is the block of the latest root, which needs no second one. */
static void add_used_addresses(const struct code_summary *summary, const struct frame *frame,
                               const struct value *values, struct range *latest_block) {
  for (size_t i = 0; i < summary->expression_count; i++) {
    enum operation operation = summary->expressions[i].operation;
    struct value address = values[FIRST_EXPRESSION_INDEX + i];
    if (!operation_is_use(operation) || address.certainty == VALUE_UNKNOWN ||
        !address.has_frame_base || range_contains(*latest_block, address.bits))
      continue;
    struct block block = block_at(address.bits);
    if (!block.span) {
      /* An address outside all memory may lack the result of a call, as in `a[f(i) - first]`. */
      if (operation == OPERATION_USE && address.certainty == VALUE_GUESSED &&
          !area_at(address.bits))
        derived_pairs_try_frame(address.bits, frame);
    } else if (address.certainty == VALUE_GUESSED || operation == OPERATION_GUESSED_USE) {
      derived_filter_add_guess(address.bits);
    } else {
      *latest_block = block_range(block);
      root_list_add_value(address.bits, ROOT_SHIFTED);
    }
  }
}

static uintptr_t get_stack_pointer(const struct frame *frame) {
  return frame->registers[STACK_POINTER_REGISTER].bits;
}

static struct range find_stack(uintptr_t stack_pointer) {
  return (struct range){stack_pointer - RED_ZONE_BYTES, memory_stack_end(stack_pointer)};
}

struct stack_walk {
  struct frame frame;
  size_t stack_switch_count;
};

/* Moves to the caller's frame, and returns its summary or NULL. The walk ends because the stack
 * pointer rises, except on a bounded number of returns from an alternate signal stack. */
static const struct code_summary *unwind_frame(struct stack_walk *walk,
                                               const struct code_summary *summary,
                                               const struct value *values) {
  for (size_t i = 0; i < summary->exit_count; i++) {
    const struct function_exit *exit = &summary->exits[i];
    struct value pc = term_evaluate(exit->terms[EXIT_PC_INDEX], values);
    struct frame caller = {.pc = pc.bits, .stack = walk->frame.stack};
    for (size_t j = 0; j < FRAME_REGISTER_COUNT; j++)
      caller.registers[j] = term_evaluate(exit->terms[j], values);
    if (pc.certainty != VALUE_KNOWN ||
        caller.registers[STACK_POINTER_REGISTER].certainty != VALUE_KNOWN)
      continue;
    uintptr_t stack_pointer = get_stack_pointer(&caller);
    if (stack_pointer <= get_stack_pointer(&walk->frame) || stack_pointer > caller.stack.end) {
      if (walk->stack_switch_count++ >= MAX_STACK_SWITCH_COUNT) continue;
      caller.stack = find_stack(stack_pointer);
    }
    const struct code_summary *caller_summary = summary_cache_find(&caller);
    if (!caller_summary) continue;
    walk->frame = caller;
    return caller_summary;
  }
  return NULL;
}

uintptr_t derived_frames_add_roots(const struct stopped_thread *thread) {
  struct stack_walk walk = {0};
  if (!machine_get_innermost_frame(thread, &walk.frame)) return 0;
  walk.frame.stack = find_stack(get_stack_pointer(&walk.frame));
  struct value values[MAX_VALUE_COUNT]; /* On the collector's stack, which is not scanned. */
  struct range latest_block = {0, 0};
  uintptr_t analysed_end = 0;
  bool is_complete = true;
  for (const struct code_summary *summary = summary_cache_find(&walk.frame); summary;
       summary = unwind_frame(&walk, summary, values)) {
    expression_evaluate_all(summary->expressions, summary->expression_count, &walk.frame, values);
    add_used_addresses(summary, &walk.frame, values, &latest_block);
    if (is_complete && walk.stack_switch_count == 0) analysed_end = get_stack_pointer(&walk.frame);
    is_complete &= summary->is_complete;
  }
  return analysed_end;
}
