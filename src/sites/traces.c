#include "sites/traces.h"

#include <string.h>

/* Neither a return address nor the distance of one from a stack. */
#define IMPOSSIBLE_VALUE ((uintptr_t)1 << 63)

THREAD_LOCAL unsigned traces_late_match_count;

bool traces_start(struct trace_store *store, unsigned guess_bits) {
  store->first_trace = TRACE_GUESSES_OFFSET + (sizeof(uint32_t) << guess_bits);
  store->memory = region_append(&store->region, store->first_trace);
  return store->memory;
}

uint32_t traces_match_latest(const struct trace_store *store, const struct trace_history *history,
                             const uintptr_t *frame) {
  uint32_t name = atomic_load_explicit(&history->latest, memory_order_acquire);
  const struct trace *trace = trace_at(store, name);
  return name && trace_compare(trace, frame) == trace->length ? name : 0;
}

bool traces_count_walk(struct trace_history *history) {
  uint32_t walk_count = atomic_load_explicit(&history->walk_count, memory_order_relaxed) + 1;
  atomic_store_explicit(&history->walk_count, walk_count, memory_order_relaxed);
  return is_power_of_two(walk_count);
}

static uint32_t *first_trace_of(struct trace_store *store, uint32_t module) {
  if (!region_reserve(&store->first_traces, (module + 1) * sizeof(uint32_t))) return NULL;
  return (uint32_t *)store->first_traces.base + module;
}

static size_t trace_size(size_t length) {
  return align_up(sizeof(struct trace) + (length + 1) * sizeof(struct check), sizeof(uintptr_t));
}

static void invalidate_trace(struct trace *trace) {
  __atomic_store_n((uintptr_t *)(trace + 1), IMPOSSIBLE_VALUE, __ATOMIC_RELAXED);
}

uint32_t traces_add(struct trace_store *store, uint32_t stack, uint16_t site_id,
                    const uintptr_t *frame, const struct walk_details *details) {
  uint32_t name = (uint32_t)store->region.used;
  size_t size = trace_size(details->read_count);
  if (!region_reserve(&store->region, name + size)) return 0;
  struct trace *trace = (struct trace *)(store->memory + name);
  for (size_t i = 0; i < details->read_count; i++) {
    struct walk_read read = details->reads[i];
    size_t index = (size_t)(read.slot - frame);
    uintptr_t expected = *read.slot - (read.is_link ? (uintptr_t)frame : 0);
    if (index > UINT16_MAX || expected > ADDRESS_MASK) return 0;
    trace->checks[i] = (struct check){expected, (uint16_t)index};
  }
  trace->checks[details->read_count] = (struct check){IMPOSSIBLE_VALUE, 1};
  trace->stack = stack;
  trace->length = (uint16_t)details->read_count;
  trace->site_id = site_id;
  for (uint32_t rest = stack; rest; rest = stacks_at(rest)->callers) {
    uint32_t *first = first_trace_of(store, frame_unpack(stacks_at(rest)->frame).module);
    if (!first) return 0;
    if (!*first) *first = name;
  }
  store->region.used += size;
  return name;
}

static bool passes_through(uint32_t stack, uint16_t module) {
  for (; stack; stack = stacks_at(stack)->callers)
    if (frame_unpack(stacks_at(stack)->frame).module == module) return true;
  return false;
}

void traces_forget(struct trace_store *store, uint16_t module) {
  uint32_t *first = first_trace_of(store, module);
  if (!first || !*first) return;
  for (size_t name = *first; name < store->region.used;) {
    struct trace *trace = (struct trace *)(store->memory + name);
    if (passes_through(trace->stack, module)) invalidate_trace(trace);
    name += trace_size(trace->length);
  }
  *first = 0;
}

static bool includes_caller_of(uint32_t stack, struct range function) {
  for (; stacks_at(stack)->callers; stack = stacks_at(stack)->callers)
    if (range_contains(function, frame_unpack(stacks_at(stack)->frame).return_address - 1))
      return true;
  return false;
}

void traces_forget_callers(struct trace_store *store, struct range function) {
  for (size_t name = store->first_trace; name < store->region.used;) {
    struct trace *trace = (struct trace *)(store->memory + name);
    if (includes_caller_of(trace->stack, function)) invalidate_trace(trace);
    name += trace_size(trace->length);
  }
}

void traces_clear_guesses(struct trace_store *store) {
  memset(store->memory, 0, store->first_trace);
}
