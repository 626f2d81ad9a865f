/* Receives the inquiries of graph/inquiry.h, and finds a moment at which they can be answered. */
#ifndef GLEANER_RUNTIME_LISTENER_H
#define GLEANER_RUNTIME_LISTENER_H

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "base/bits.h"

void listener_start(void);

/* The program is about to install the filter that os/seccomp.h was just told of. */
void listener_heed_seccomp(void);

extern INTERNAL _Atomic bool listener_has_seen_threads;
extern INTERNAL _Atomic uint32_t listener_deferred_ticket;
void listener_take_signal_back(void);
void listener_repeat_deferred(void);

/* glibc takes the signal over as it makes the first thread, even one of its own that passes no
 * interposer. Its next step is to get that thread's TLS from calloc, which therefore calls this. */
static ALWAYS_INLINE bool listener_is_displaced(void) {
  return !atomic_load_explicit(&listener_has_seen_threads, memory_order_relaxed) &&
         !__libc_single_threaded;
}

/* Call after a collection, with no lock held. A program that collects all the time could otherwise
 * never be caught without one. */
static inline void listener_catch_up(void) {
  if (UNLIKELY(listener_deferred_ticket)) listener_repeat_deferred();
}

#endif
