#include "os/signal.h"

#include <sys/single_threaded.h>

#define IGNORED_BY_DEFAULT                                                                         \
  (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

uint64_t signals_ignored_among(uint64_t set) {
  uint64_t ignored = 0;
  for (set &= SIGNAL_BIT(__SIGRTMIN) - 1; set; set &= set - 1) {
    int number = (int)lowest_bit(set) + 1;
    struct kernel_sigaction action = {0};
    if (!signal_swap_action(number, NULL, &action)) continue;
    uintptr_t handler = (uintptr_t)action.handler;
    if (handler == (uintptr_t)SIG_IGN) ignored |= SIGNAL_BIT(number);
    if (handler == (uintptr_t)SIG_DFL) ignored |= SIGNAL_BIT(number) & IGNORED_BY_DEFAULT;
  }
  return ignored;
}

uint64_t signals_block_unless_ignored(void) {
  return signals_block(__libc_single_threaded ? ALL_SIGNALS : ~signals_ignored_among(ALL_SIGNALS));
}
