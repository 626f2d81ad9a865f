/* A mutex that is usable beneath malloc: all zero when free, and not recursive. */
#ifndef GLEANER_OS_LOCK_H
#define GLEANER_OS_LOCK_H

#include <stdatomic.h>

#include "base/bits.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

struct lock {
  _Atomic uint32_t word;
};

void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
  uint32_t expected = LOCK_FREE;
  return atomic_compare_exchange_strong_explicit(&lock->word, &expected, LOCK_HELD,
                                                 memory_order_acquire, memory_order_relaxed);
}

static inline void lock_acquire(struct lock *lock) {
  if (UNLIKELY(!lock_try(lock))) lock_wait(lock);
}

static inline void lock_release(struct lock *lock) {
  if (UNLIKELY(atomic_exchange_explicit(&lock->word, LOCK_FREE, memory_order_release) ==
               LOCK_CONTENDED))
    lock_wake(lock);
}

/* Watches it for a moment, and does not take it. If true, the calling thread does not hold it. */
bool lock_comes_free(struct lock *lock);

/* For assertions: someone holds it. */
static inline bool lock_is_held(struct lock *lock) {
  return atomic_load_explicit(&lock->word, memory_order_relaxed) != LOCK_FREE;
}

#endif
