/* The x86-64 side of os/signal.h. */
#ifndef GLEANER_OS_SIGNAL_X86_64_H
#define GLEANER_OS_SIGNAL_X86_64_H

#include <signal.h>

#include "base/bits.h"

/* What the rt_sigaction system call takes. */
struct kernel_sigaction {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

/* Completes an action with the code through which its handler returns. */
struct kernel_sigaction with_restorer(struct kernel_sigaction action);

#endif
