/* An inquiry (graph/inquiry.h) may be sent just after its process has become another program, which
 * has no handler, or none yet. So the signal is made harmless in a way that outlasts exec. Both
 * functions work in a vfork child, and leave errno alone. */
#ifndef GLEANER_RUNTIME_EXEC_GUARD_H
#define GLEANER_RUNTIME_EXEC_GUARD_H

#include "os/signal.h"

struct exec_guard {
  bool ignores;
  bool blocks;
  struct kernel_sigaction action;
};

struct exec_guard exec_guard_raise(void);

/* If exec has failed. */
void exec_guard_lower(const struct exec_guard *guard);

/* In the new program, once it has a handler. */
void exec_guard_unblock(void);

#endif
