/* Recognising a stack without walking it.
 *
 * A trace lists the words that a walk read, by their distance from the first frame. If the same
 * words hold the same values, it is the same stack; and unlike a walk's, these loads do not wait
 * for one another. They are compared in the walk's order, so none is read that a walk would not
 * read.
 *
 * Traces never change, and serve all threads. A table of guesses, indexed by the return address and
 * the stack pointer, says which to try. When one fails, the place and the value that differed lead
 * to the next guess. A guess is only a hint, so threads overwrite them without a lock. */
#ifndef GLEANER_SITES_TRACES_H
#define GLEANER_SITES_TRACES_H

#include "sites/walk.h"

/* Word `index` from the frame must hold `value`. For a link, `value` is its distance from the
 * frame. Separate fields cost one instruction less per check than fields packed into a word. */
struct __attribute__((packed)) check {
  uintptr_t value;
  uint16_t index;
};

/* The last check always fails, so that one branch ends the loop. The first is of the allocator's
 * return address. Only its value ever changes, by one aligned store that invalidates the trace. */
struct trace {
  uint32_t stack;
  uint16_t length;  /* Without the last check. */
  uint16_t site_id; /* Only in the trace of an allocation context. */
  struct check checks[];
};

enum { TRACE_GUESSES_OFFSET = CACHE_LINE_BYTES };

struct trace_store {
  /* The empty trace, whose first check expects address 0; the guesses; then the traces. A trace is
   * named by its offset from here, so 0 is none. NULL until the store has started. */
  char *memory;
  size_t first_trace;
  struct region region; /* When it is full, further stacks are walked each time. */
  /* By module: the first trace that passes through it since it was loaded, or 0. */
  struct region first_traces;
  struct trace_store *next; /* In the list of unloading.c. */
};

#define TRACE_STORE_INITIALIZER                                                                    \
  { .region.limit = 128 * MIB, .first_traces.limit = (UINT16_MAX + 1) * sizeof(uint32_t) }

/* Before any other use of `store`. Returns false if there is no memory. */
bool traces_start(struct trace_store *store, unsigned guess_bits);

static inline const struct trace *trace_at(const struct trace_store *store, uint32_t trace) {
  return (const struct trace *)(store->memory + trace);
}

static inline _Atomic uint32_t *traces_locate_guess(const struct trace_store *store,
                                                    unsigned guess_bits, uint64_t key) {
  return (_Atomic uint32_t *)(store->memory + TRACE_GUESSES_OFFSET) + (key >> (64 - guess_bits));
}

/* The key of the guess to try when the check `failed` has found `value`. */
static inline uint64_t guess_key_after(uint64_t key, const struct check *failed, uintptr_t value) {
  return ((key >> 16) + failed->index + value) * HASH_MULTIPLIER;
}

static inline bool check_passes(const struct check *check, const uintptr_t *frame) {
  uintptr_t found = frame[check->index];
  return LIKELY(found == check->value) || found - (uintptr_t)frame == check->value;
}

/* How many checks pass before one fails: the trace's length, if this is its stack. */
static ALWAYS_INLINE size_t trace_compare(const struct trace *trace, const uintptr_t *frame) {
  for (size_t passed = 0;; passed += 4) {
    if (!check_passes(&trace->checks[passed], frame)) return passed;
    if (!check_passes(&trace->checks[passed + 1], frame)) return passed + 1;
    if (!check_passes(&trace->checks[passed + 2], frame)) return passed + 2;
    if (!check_passes(&trace->checks[passed + 3], frame)) return passed + 3;
  }
}

/* The guesses for one return address and stack pointer. */
struct guess_chain {
  const struct trace_store *store;
  unsigned guess_bits;
  unsigned promotion_interval; /* One match in this many becomes the first guess. */
  uint64_t first_key;
  _Atomic uint32_t *first_guess;
};

/* Matches since the thread's last promotion. */
extern INTERNAL THREAD_LOCAL unsigned traces_late_match_count;

/* Continues after trace `first_name` has passed only `agreed` checks. Returns the trace that
 * matches, or else NULL with `*vacancy` set to the guess that should name it. Each guess must agree
 * with the stack for longer than the last, or it is there by collision. */
static ALWAYS_INLINE const struct trace *traces_follow_chain(struct guess_chain chain,
                                                             const uintptr_t *frame,
                                                             uint32_t first_name, size_t agreed,
                                                             _Atomic uint32_t **vacancy) {
  const struct check *first_failed = &trace_at(chain.store, first_name)->checks[agreed];
  const struct check *failed = first_failed;
  for (uint64_t key = chain.first_key;;) {
    key = guess_key_after(key, failed, frame[failed->index]);
    *vacancy = traces_locate_guess(chain.store, chain.guess_bits, key);
    uint32_t name = atomic_load_explicit(*vacancy, memory_order_acquire);
    if (!name) return NULL;
    const struct trace *trace = trace_at(chain.store, name);
    size_t agreed_before = agreed;
    agreed = trace_compare(trace, frame);
    if (agreed == trace->length) {
      if (++traces_late_match_count >= chain.promotion_interval) {
        traces_late_match_count = 0;
        key = guess_key_after(chain.first_key, first_failed, first_failed->value);
        atomic_store_explicit(traces_locate_guess(chain.store, chain.guess_bits, key), first_name,
                              memory_order_release);
        atomic_store_explicit(chain.first_guess, name, memory_order_release);
      }
      return trace;
    }
    if (agreed <= agreed_before) return NULL;
    failed = &trace->checks[agreed];
  }
}

/* Returns the latest trace of `history` if it matches the stack at `frame`, or else 0. */
uint32_t traces_match_latest(const struct trace_store *store, const struct trace_history *history,
                             const uintptr_t *frame);

/* Counts a walk that no trace matched, and returns whether to add one. Many stacks are seen only
 * once, and alloca gives one stack endless layouts, so that is only each time the count doubles. */
bool traces_count_walk(struct trace_history *history);

/* The rest needs the writer's lock. */

/* Returns the trace of a repeatable walk from `frame`, or 0 if there is no memory. */
uint32_t traces_add(struct trace_store *store, uint32_t stack, uint16_t site_id,
                    const uintptr_t *frame, const struct walk_details *details);

/* Makes every trace through the module fail from now on. */
void traces_forget(struct trace_store *store, uint16_t module);

/* Makes every trace that includes a caller of `function` fail from now on. */
void traces_forget_callers(struct trace_store *store, struct range function);

void traces_clear_guesses(struct trace_store *store);

#endif
