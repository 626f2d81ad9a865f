/* Allocation site ids: one 16-bit number for each distinct allocation context.
 *
 * A context is the allocator's caller and up to four more frames, so that wrappers such as xmalloc
 * or operator new do not merge their callers. It ends early with a frame that
 * - is in a recursive function: one that has ever appeared twice within a context;
 * - is in main, whose callers never vary;
 * - is a signal frame, has no unwind table, or has been seen to have no valid caller.
 *
 * An id never changes its meaning, in a forked child either. Contexts include module numbers, so a
 * module that is loaded at the addresses of another gets new ids. */
#ifndef GLEANER_SITES_SITE_IDS_H
#define GLEANER_SITES_SITE_IDS_H

#include "heap/site_tags.h"
#include "sites/traces.h"

/* Returns one more than the highest id so far; at least 1. Lock-free. */
size_t site_ids_get_count(void);

/* Returns the site whose site_frames are the context of `id`, or SITE_UNKNOWN for SITE_ID_NONE.
 * `id` is below site_ids_get_count(). Lock-free, and valid with threads stopped anywhere. */
uint32_t site_ids_get_site(site_id id);

/* Must have succeeded before any capture. Returns false if there is no memory, or on re-entry. No
 * lock of Gleaner's may be held. */
bool site_ids_start(void);

/* Returns the id of the calling thread's context, under the conditions of sites_capture. Returns
 * SITE_ID_NONE if the allocator's caller has no unwind table, if all ids are in use, if there is no
 * memory, or if a signal handler has interrupted a capture that holds the writer's lock. */
site_id site_ids_capture(const void *frame);

enum { CONTEXT_GUESS_BITS = 14 };

extern INTERNAL struct trace_store context_traces;

/* A sum spreads the guesses well enough, and takes fewer instructions than a hash. */
static ALWAYS_INLINE _Atomic uint32_t *site_ids_locate_guess(char *memory, const uintptr_t *frame) {
  _Static_assert(sizeof(uint32_t) << CONTEXT_GUESS_BITS == UINT16_MAX + 1, "a 16-bit offset");
  size_t offset = ((uintptr_t)&frame[1] + frame[1] * sizeof(uint32_t)) & UINT16_MAX;
  return (_Atomic uint32_t *)(memory + TRACE_GUESSES_OFFSET + offset);
}

/* Traces of contexts are padded, so that few comparisons of the length suffice: one without a link
 * has 1, SHORT_TRACE_LENGTH or CONTEXT_MAX_FRAMES checks, and one with a link has more. */
enum { SHORT_TRACE_LENGTH = 2 };

static ALWAYS_INLINE bool site_ids_match_return_address(const struct trace *trace, size_t index,
                                                        const uintptr_t *frame) {
  return LIKELY(frame[trace->checks[index].index] == trace->checks[index].value);
}

/* The common case of site_ids_capture, without a call or a store: returns the trace that has the
 * id, or NULL in any other case. The result does not depend on frame[0], so the allocator need not
 * save its frame pointer. */
static ALWAYS_INLINE const struct trace *site_ids_match_guess(const uintptr_t *frame) {
  uintptr_t return_address = frame[1];
  char *memory = context_traces.memory;
  uint32_t name = atomic_load_explicit(site_ids_locate_guess(memory, frame), memory_order_acquire);
  const struct trace *trace = (const struct trace *)(memory + name);
  /* Spares the callers a test. */
  if (!trace) __builtin_unreachable();
  if (UNLIKELY(trace->checks[0].value != return_address)) return NULL;
  if (trace->length == 1) return trace;
  if (!site_ids_match_return_address(trace, 1, frame)) return NULL;
  if (trace->length != CONTEXT_MAX_FRAMES)
    return trace->length == SHORT_TRACE_LENGTH ? trace : NULL;
#pragma GCC unroll 3
  for (size_t i = SHORT_TRACE_LENGTH; i < CONTEXT_MAX_FRAMES; i++)
    if (!site_ids_match_return_address(trace, i, frame)) return NULL;
  return trace;
}

#endif
