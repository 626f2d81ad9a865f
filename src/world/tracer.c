/* The collecting thread's side. The tracer's own is in tracing.c. */
#include "world/tracer.h"

#include <sys/prctl.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "os/clock.h"
#include "os/region.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "world/continuation.h"
#include "world/findings.h"
#include "world/roster.h"
#include "world/tracing.h"

#define STACK_BYTES (64 * KIB)
#define NUDGE_INTERVAL_NS (100 * NS_PER_MS)

/* A refusal costs a clone, and seldom ends; but strace and debuggers do detach. */
enum { STOPS_BETWEEN_ATTEMPTS = 32 };

/* From this version on, a core dump kills only the process that dumps, not all that share memory.
 */
enum { SAFE_DUMP_MAJOR = 5, SAFE_DUMP_MINOR = 16 };

static struct tracing tracing;
static unsigned stops_until_attempt;
static bool tracer_is_fatal;

/* The program's own choice, which a child of fork does not inherit. */
static _Atomic unsigned long chosen_ptracer;
static _Atomic long chosen_by_process;

void world_note_ptracer(unsigned long tracer) {
  chosen_ptracer = tracer;
  chosen_by_process = SYSCALL(getpid);
}

/* Under Yama a child may trace its parent only by invitation. Elsewhere these calls fail. */
static bool invite_tracer(void) { return SYSCALL(prctl, PR_SET_PTRACER, tracing.task.id) == 0; }

static void restore_invitation(void) {
  SYSCALL(prctl, PR_SET_PTRACER, chosen_by_process == tracing.process ? chosen_ptracer : 0);
}

/* An inherited filter may answer ptrace with SIGSYS, and only trying tells. */
static bool tracer_would_die_alone(void) {
  struct utsname system = {0};
  if (SYSCALL(prctl, PR_GET_SECCOMP) <= 0) return true;
  (void)SYSCALL_IF_SAFE(uname, &system);
  const char *cursor = system.release;
  uint64_t major = text_read_number(&cursor, 10);
  cursor += *cursor == '.';
  return major > SAFE_DUMP_MAJOR ||
         (major == SAFE_DUMP_MAJOR && text_read_number(&cursor, 10) >= SAFE_DUMP_MINOR);
}

static bool start_tracer(void) {
  static struct region stack = {.limit = STACK_BYTES};
  if (stops_until_attempt) {
    stops_until_attempt--;
    return false;
  }
  /* The kernel has a traced thread go back to its sleep through restart_syscall. */
  if (tracer_is_fatal || SECCOMP_ANY_LETHAL(SYS_ptrace, SYS_prctl, SYS_restart_syscall) ||
      !tracer_would_die_alone() || !region_reserve(&stack, STACK_BYTES))
    return false;
  tracing = (struct tracing){.process = (int)SYSCALL(getpid), .caller = (int)SYSCALL(gettid)};
  return task_start_process(&tracing.task, range_of(stack.base, STACK_BYTES), tracing_run,
                            &tracing);
}

/* Gives the state that follows `state`. */
static uint32_t await_tracer(uint32_t state) {
  uint32_t next;
  /* It may have been sent SIGSTOP with the process group, just before it left that. */
  while ((next = task_await_change(&tracing.task, state, NUDGE_INTERVAL_NS)) == state)
    (void)SYSCALL_IF_SAFE(kill, tracing.task.id, SIGCONT);
  return next;
}

static bool order(enum tracing_state what) {
  return task_change_state(&tracing.task, TRACING_REPORTED, what) &&
         await_tracer(what) == TRACING_REPORTED;
}

static void reap_tracer(void) {
  for (uint32_t state = tracing.task.state; state != TASK_ENDED;) state = await_tracer(state);
  if (task_reap(&tracing.task) == SIGSYS) tracer_is_fatal = true;
}

const char *tracer_stop(void) {
  if (!start_tracer()) return tracing_refused;
  bool invited = invite_tracer();
  bool holding = await_tracer(TRACING_STARTED) == TRACING_REPORTED && order(TRACING_STOP_THREADS);
  if (holding && !tracing.failure && pending_signals())
    holding = order(TRACING_READ_CALLERS_SIGNALS);
  if (invited) restore_invitation();
  if (holding && !tracing.failure) return NULL;

  if (holding)
    tracer_resume();
  else
    reap_tracer();
  const char *failure = holding ? tracing.failure : tracing_refused;
  if (failure == tracing_refused) stops_until_attempt = STOPS_BETWEEN_ATTEMPTS;
  return failure;
}

/* Calls are continued here, because the tracer lacks the program's descriptors. */
void tracer_resume(void) {
  for (size_t i = 0; i < roster_count(); i++) {
    struct member *member = &roster_members()[i];
    struct call_site site;
    if (member->state != MEMBER_STOPPED || !traced_call_site(&member->traced.registers, &site) ||
        !continue_call(&site, member->traced.stopped_at, NULL))
      continue;
    set_traced_call_site(&member->traced.registers, &site);
    member->traced.changed = true;
  }
  tracing.pending_at_release = pending_signals();
  task_change_state(&tracing.task, TRACING_REPORTED, TRACING_RELEASE);
  reap_tracer();
}
