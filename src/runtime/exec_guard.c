#include "runtime/exec_guard.h"

#include <sys/single_threaded.h>

#include "os/seccomp.h"
#include "world/proc_threads.h"
#include "world/world.h"

static const uint64_t the_signal = SIGNAL_BIT(WORLD_STOP_SIGNAL);

/* glibc's posix_spawn leaves the signal ignored too. But other threads need it for setuid and for
 * pauses, and would wait in vain if exec failed. */
struct exec_guard exec_guard_raise(void) {
  struct exec_guard guard = {0};
  if (SECCOMP_ANY_LETHAL(SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_newfstatat)) return guard;
  if (__libc_single_threaded || proc_caller_is_alone()) {
    struct kernel_sigaction ignore = {.handler = (typeof(ignore.handler))(uintptr_t)SIG_IGN};
    guard.ignores = signal_swap_action(WORLD_STOP_SIGNAL, &ignore, &guard.action);
  } else {
    guard.blocks = !(signals_block(the_signal) & the_signal);
  }
  return guard;
}

void exec_guard_lower(const struct exec_guard *guard) {
  if (guard->ignores) signal_swap_action(WORLD_STOP_SIGNAL, &guard->action, NULL);
  if (guard->blocks) exec_guard_unblock();
}

void exec_guard_unblock(void) { signals_unblock(the_signal); }
