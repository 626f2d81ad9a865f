#include "world/world.h"

#include "os/seccomp.h"
#include "os/signal.h"
#include "world/findings.h"
#include "world/proc_threads.h"
#include "world/roster.h"
#include "world/sharers.h"
#include "world/signaller.h"
#include "world/tracer.h"

static const char forbidden[] = "the program's seccomp filter forbids stopping its threads";
static const char shared[] = "another process, made with CLONE_VM, may share the program's memory";

/* NULL if no thread is stopped. */
static void (*resume)(void);
static uint64_t callers_mask;

static bool both_methods_are_forbidden(void) {
  return SECCOMP_ANY_LETHAL(SYS_getpid, SYS_gettid, SYS_readlinkat, SYS_openat, SYS_read, SYS_close,
                            SYS_getdents64, SYS_tgkill, SYS_futex, SYS_clock_gettime,
                            SYS_rt_sigaction, SYS_rt_sigtimedwait, SYS_mmap);
}

static const char *stop_others(bool alone) {
  if (both_methods_are_forbidden()) return forbidden;
  if (!proc_locate()) return "/proc is not mounted, or does not show this process";
  resume = tracer_resume;
  const char *failure = tracer_stop();
  if (!failure || failure == roster_thread_did_not_stop) return failure;
  findings_clear();
  if (alone) {
    resume = NULL;
    findings_add_unread_signals(pending_signals());
    return NULL;
  }
  resume = signaller_resume;
  return signaller_stop();
}

const char *world_stop(struct world *world) {
  if (SECCOMP_ANY_LETHAL(SYS_newfstatat, SYS_rt_sigpending)) return forbidden;
  if (sharers_may_live()) return shared;
  findings_clear();
  resume = NULL;
  bool alone = proc_caller_is_alone();
  /* Only a tracer can read the values of pending signals, even the caller's own. */
  const char *failure = alone && !pending_signals() ? NULL : stop_others(alone);
  if (failure) return failure;
  callers_mask = signals_set_mask(ALL_SIGNALS);
  /* A thread may have made one on its way to stopping. */
  if (sharers_may_live()) {
    world_resume();
    return shared;
  }
  *world = findings_so_far();
  return NULL;
}

void world_resume(void) {
  signals_set_mask(~signals_ignored_among(~callers_mask));
  if (resume) resume();
  resume = NULL;
}
