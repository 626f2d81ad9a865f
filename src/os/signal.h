/* Signal masks and actions as the kernel has them. libc's own calls hide the signals that it keeps
 * for itself, and programs interpose them. */
#ifndef GLEANER_OS_SIGNAL_H
#define GLEANER_OS_SIGNAL_H

#include <signal.h>
#include <string.h>

#include "os/signal_x86_64.h"
#include "os/syscall.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define ALL_SIGNALS UINT64_MAX

/* The mask within a set of libc's. */
static inline uint64_t signals_in(const sigset_t *set) {
  uint64_t mask;
  memcpy(&mask, set, sizeof mask);
  return mask;
}

/* `how` is as for sigprocmask. These give the mask that the thread had. */
static inline uint64_t signals_change_mask(int how, uint64_t set) {
  uint64_t before = 0;
  SYSCALL(rt_sigprocmask, how, &set, &before, sizeof set);
  return before;
}

static inline uint64_t signals_set_mask(uint64_t mask) {
  return signals_change_mask(SIG_SETMASK, mask);
}
static inline uint64_t signals_block(uint64_t set) { return signals_change_mask(SIG_BLOCK, set); }
static inline uint64_t signals_unblock(uint64_t set) {
  return signals_change_mask(SIG_UNBLOCK, set);
}

/* The standard signals in `set` whose action is to do nothing. */
uint64_t signals_ignored_among(uint64_t set);

/* The kernel discards an ignored signal only if the thread that it is aimed at, as a rule the main
 * one, neither blocks it nor is traced. Otherwise it wakes another thread, whose epoll_wait then
 * gives EINTR. So these stay unblocked while other threads run. Gives the earlier mask. */
uint64_t signals_block_unless_ignored(void);

/* Blocked signals that are pending for this thread or for the process. */
static inline uint64_t pending_signals(void) {
  uint64_t pending = 0;
  SYSCALL(rt_sigpending, &pending, sizeof pending);
  return pending;
}

/* Either action may be NULL. */
static inline bool signal_swap_action(int number, const struct kernel_sigaction *action,
                                      struct kernel_sigaction *before) {
  return SYSCALL(rt_sigaction, number, action, before, sizeof(uint64_t)) == 0;
}

static inline bool action_has_handler(const struct kernel_sigaction *action) {
  return (uintptr_t)action->handler > (uintptr_t)SIG_IGN;
}

/* Any thread may queue to itself a signal with another sender's details. */
static inline void signal_queue_to_self(const siginfo_t *info) {
  long process = SYSCALL(getpid);
  long thread = SYSCALL(gettid);
  SYSCALL(rt_tgsigqueueinfo, process, thread, info->si_signo, info);
}

#endif
