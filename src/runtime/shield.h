/* A handler may end the process, and the last check then needs Gleaner's locks. So in the modes
 * that have such a check, a thread holds signals back while it may have one of those locks. */
#ifndef GLEANER_RUNTIME_SHIELD_H
#define GLEANER_RUNTIME_SHIELD_H

#include "os/seccomp.h"
#include "os/signal.h"
#include "runtime/start.h"
#include "world/world.h"

/* Gives what shield_lower needs. */
static inline uint64_t shield_raise(void) {
  const uint64_t held = ~(SIGNAL_BIT(WORLD_STOP_SIGNAL) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS));
  if (LIKELY(runtime_options.mode == MODE_COLLECT) || seccomp_is_lethal(SYS_rt_sigprocmask))
    return ALL_SIGNALS; /* No real mask: SIGKILL cannot be blocked. */
  return signals_block(held);
}

static inline void shield_lower(uint64_t before) {
  if (UNLIKELY(before != ALL_SIGNALS)) signals_set_mask(before);
}

#endif
