#include "os/lock.h"

#include <linux/futex.h>

#include "os/syscall.h"

void lock_wait(struct lock *lock) {
  for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
    if (!lock_is_held(lock) && lock_try(lock)) return;
    cpu_relax();
  }
  while (atomic_exchange_explicit(&lock->word, LOCK_CONTENDED, memory_order_acquire) != LOCK_FREE)
    SYSCALL(futex, &lock->word, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
}

bool lock_comes_free(struct lock *lock) {
  for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
    if (!lock_is_held(lock)) return true;
    cpu_relax();
  }
  return false;
}

void lock_wake(struct lock *lock) { SYSCALL(futex, &lock->word, FUTEX_WAKE_PRIVATE, 1); }
