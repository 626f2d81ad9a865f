#include "sites/site_ids.h"

#include "sites/rules.h"
#include "sites/unloading.h"
#include "sites/writer.h"

/* A promotion writes to cache lines that all threads read in malloc. */
enum { PROMOTION_INTERVAL = 251 };

/* A JIT compiler has an unbounded number of call sites, which must not use up all ids. */
enum { MAX_GENERATED_CONTEXT_COUNT = 4096 };

struct context {
  uint32_t stack;
  struct trace_history history;
};

struct trace_store context_traces = TRACE_STORE_INITIALIZER;

/* Indexed by id. An entry's stack is written before context_count includes it. */
static struct region contexts = {.limit = SITE_ID_COUNT * sizeof(struct context)};
static _Atomic size_t context_count = SITE_ID_NONE + 1;
static _Atomic size_t generated_context_count;
static struct table ids_by_hash = {.memory.limit = 16 * MIB};

static struct context *get_context(site_id id) { return (struct context *)contexts.base + id; }

size_t site_ids_get_count(void) { return context_count; }

uint32_t site_ids_get_site(site_id id) {
  return id == SITE_ID_NONE ? SITE_UNKNOWN : get_context(id)->stack << SITE_ALLOCATOR_BITS;
}

bool site_ids_start(void) {
  if (!writer_enter()) return false;
  bool has_started = unloading_start_store(&context_traces, CONTEXT_GUESS_BITS);
  writer_leave();
  return has_started;
}

static site_id find_id(struct walk walk) {
  return (site_id)table_get(&ids_by_hash, stack_hash_get_key(walk.hash));
}

static bool can_add_id(struct walk walk) {
  return context_count < SITE_ID_COUNT && (walk.end != WALK_END_GENERATED_CODE ||
                                           generated_context_count < MAX_GENERATED_CONTEXT_COUNT);
}

/* Makes contexts end where `frames` shows that they must. Returns false if nothing changed. */
static bool shorten_context(struct walk walk, const packed_frame *frames) {
  struct range functions[CONTEXT_MAX_FRAMES];
  for (size_t i = 0; i < walk.depth; i++) {
    functions[i] = rules_find_function(frame_unpack(frames[i]).return_address);
    for (size_t callee = 0; callee < i && !range_is_empty(functions[i]); callee++) {
      if (functions[callee].start != functions[i].start) continue;
      traces_forget_callers(&context_traces, functions[i]);
      return rules_mark_recursive(functions[i], (uint16_t)frame_unpack(frames[i]).module);
    }
  }
  return walk.end == WALK_END_INVALID_CALLER &&
         rules_mark_context_end(frame_unpack(frames[walk.depth - 1]).return_address);
}

static site_id add_id(struct walk walk, const packed_frame *frames) {
  size_t id = context_count;
  if (!can_add_id(walk) || !region_reserve(&contexts, (id + 1) * sizeof(struct context)))
    return SITE_ID_NONE;
  uint32_t stack = stacks_add(frames, walk.depth);
  if (!stack) return SITE_ID_NONE;
  get_context((site_id)id)->stack = stack;
  context_count = id + 1;
  generated_context_count += walk.end == WALK_END_GENERATED_CODE;
  return table_put(&ids_by_hash, stack_hash_get_key(walk.hash), id) ? (site_id)id : SITE_ID_NONE;
}

static bool is_identifiable(struct walk walk) {
  return walk.end != WALK_END_UNKNOWN_RULE && walk.end != WALK_END_INVALID_CALLER;
}

static NOINLINE site_id intern_context(const uintptr_t *frame) {
  if (!writer_enter()) return SITE_ID_NONE;
  struct walk walk = walk_context(frame, &walk_shared_details);
  while (walk.depth && shorten_context(walk, walk_shared_details.frames))
    walk = walk_context(frame, &walk_shared_details);
  site_id id = SITE_ID_NONE;
  if (is_identifiable(walk) && !(id = find_id(walk))) id = add_id(walk, walk_shared_details.frames);
  writer_leave();
  return id;
}

/* Repeats the first read until the length is one that site_ids_match_guess expects. */
static void pad_reads(struct walk_details *details, size_t depth) {
  bool has_link = details->read_count > depth;
  if (!has_link && depth <= SHORT_TRACE_LENGTH) return;
  while (details->read_count < (size_t)CONTEXT_MAX_FRAMES + has_link)
    details->reads[details->read_count++] = details->reads[0];
}

static NOINLINE uint32_t add_trace(site_id id, const uintptr_t *frame) {
  if (!writer_enter()) return 0;
  struct context *context = get_context(id);
  struct walk walk = walk_context(frame, &walk_shared_details);
  uint32_t trace = 0;
  if (walk.repeatable && find_id(walk) == id) {
    pad_reads(&walk_shared_details, walk.depth);
    trace = traces_add(&context_traces, context->stack, id, frame, &walk_shared_details);
  }
  if (trace) context->history.latest = trace;
  writer_leave();
  return trace;
}

static NOINLINE site_id walk_and_cache(const uintptr_t *frame, _Atomic uint32_t *guess) {
  struct walk walk = walk_context(frame, NULL);
  if (walk.near_loader) unloading_forget_modules();
  if (walk.end == WALK_END_UNKNOWN_RULE) return SITE_ID_NONE;
  site_id id = find_id(walk);
  if (id == SITE_ID_NONE) return can_add_id(walk) ? intern_context(frame) : SITE_ID_NONE;
  if (!walk.repeatable || walk.near_loader) return id;
  struct trace_history *history = &get_context(id)->history;
  uint32_t trace = traces_match_latest(&context_traces, history, frame);
  if (!trace && traces_count_walk(history)) trace = add_trace(id, frame);
  if (trace) atomic_store_explicit(guess, trace, memory_order_release);
  return id;
}

site_id site_ids_capture(const void *frame) {
  _Atomic uint32_t *guess = site_ids_locate_guess(context_traces.memory, frame);
  uint32_t name = atomic_load_explicit(guess, memory_order_acquire);
  if (UNLIKELY(!name)) return walk_and_cache(frame, guess);
  const struct trace *trace = trace_at(&context_traces, name);
  size_t agreed = trace_compare(trace, frame);
  if (agreed == trace->length) return trace->site_id;
  struct guess_chain chain = {&context_traces, CONTEXT_GUESS_BITS, PROMOTION_INTERVAL,
                              (uintptr_t)guess * HASH_MULTIPLIER, guess};
  trace = traces_follow_chain(chain, frame, name, agreed, &guess);
  return LIKELY(trace) ? trace->site_id : walk_and_cache(frame, guess);
}
