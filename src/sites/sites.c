#include "sites/sites.h"

#include "sites/unloading.h"
#include "sites/writer.h"

/* Frequent enough to follow a program's phases, and rare enough that two stacks do not alternate
 * as the first guess. */
enum { PROMOTION_INTERVAL = 17 };

enum { GUESS_BITS = 15 };

static struct trace_store stack_traces = TRACE_STORE_INITIALIZER;
static THREAD_LOCAL bool locked_for_fork;

void sites_start(void) {
  if (!writer_enter()) return;
  unloading_start_store(&stack_traces, GUESS_BITS);
  writer_leave();
}

bool site_is_loaders(uint32_t site) {
  uint32_t stack = site >> SITE_ALLOCATOR_BITS;
  return stack && range_contains(walk_loader, frame_unpack(stacks_at(stack)->frame).return_address);
}

static uint32_t add_stack(const uintptr_t *frame) {
  if (!writer_enter()) return 0;
  struct walk walk = walk_stack(frame, &walk_shared_details);
  uint32_t stack = stacks_add(walk_shared_details.frames, walk.depth);
  writer_leave();
  return stack;
}

static uint32_t add_trace(uint32_t stack, const uintptr_t *frame) {
  if (!writer_enter()) return 0;
  struct walk walk = walk_stack(frame, &walk_shared_details);
  bool same = walk.repeatable && stacks_find(walk.hash) == stack;
  uint32_t trace = same ? traces_add(&stack_traces, stack, 0, frame, &walk_shared_details) : 0;
  if (trace) stacks_at(stack)->history.latest = trace;
  writer_leave();
  return trace;
}

static NOINLINE uint32_t walk_and_remember(const uintptr_t *frame, _Atomic uint32_t *guess) {
  struct walk walk = walk_stack(frame, NULL);
  if (walk.near_loader) unloading_forget_modules();
  uint32_t stack = stacks_find(walk.hash);
  if (!stack) return add_stack(frame);
  if (!walk.repeatable || walk.near_loader) return stack;
  struct trace_history *history = &stacks_at(stack)->history;
  uint32_t trace = traces_match_latest(&stack_traces, history, frame);
  if (!trace && traces_count_walk(history)) trace = add_trace(stack, frame);
  if (trace) atomic_store_explicit(guess, trace, memory_order_release);
  return stack;
}

static uint64_t compute_first_key(const uintptr_t *frame) {
  return (frame[1] ^ (uintptr_t)frame << 16) * HASH_MULTIPLIER;
}

static NOINLINE uint32_t guess_again(const uintptr_t *frame, uint32_t first_name, size_t agreed) {
  uint64_t key = compute_first_key(frame);
  _Atomic uint32_t *guess = traces_locate_guess(&stack_traces, GUESS_BITS, key);
  struct guess_chain chain = {&stack_traces, GUESS_BITS, PROMOTION_INTERVAL, key, guess};
  const struct trace *trace = traces_follow_chain(chain, frame, first_name, agreed, &guess);
  return trace ? trace->stack : walk_and_remember(frame, guess);
}

static ALWAYS_INLINE uint32_t stack_of(const uintptr_t *frame) {
  if (UNLIKELY(!stack_traces.memory)) return 0;
  _Atomic uint32_t *guess =
      traces_locate_guess(&stack_traces, GUESS_BITS, compute_first_key(frame));
  uint32_t name = atomic_load_explicit(guess, memory_order_acquire);
  if (UNLIKELY(!name)) return walk_and_remember(frame, guess);
  const struct trace *trace = trace_at(&stack_traces, name);
  size_t agreed = trace_compare(trace, frame);
  return LIKELY(agreed == trace->length) ? trace->stack : guess_again(frame, name, agreed);
}

uint32_t sites_capture(const void *frame, unsigned allocator) {
  return stack_of(frame) << SITE_ALLOCATOR_BITS | allocator;
}

void sites_before_fork(void) { locked_for_fork = writer_enter(); }

void sites_after_fork(bool in_child) {
  /* Otherwise a signal handler has forked, and the code that it interrupted is still writing. */
  if (!locked_for_fork) return;
  if (in_child && stack_traces.memory) {
    stacks_begin_generation();
    traces_clear_guesses(&stack_traces);
  }
  writer_leave();
}
