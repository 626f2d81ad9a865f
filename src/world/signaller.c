#include "world/signaller.h"

#include "os/seccomp.h"
#include "os/signal.h"
#include "os/task.h"
#include "world/findings.h"
#include "world/parking.h"
#include "world/proc_threads.h"
#include "world/program_memory.h"
#include "world/roster.h"

static const char cannot_signal[] = "the threads can be neither traced nor signalled";

static struct {
  int process;
  int caller;
  bool calls_are_hidden;      /* /proc refuses to show them. */
  const struct parking *seen; /* This and those before it are known to their members. */
  const char *failure;
} stop;

static bool would_take_stop_signal(const struct call *call) {
  uint64_t awaited = 0;
  return call->number == SYS_rt_sigtimedwait &&
         program_read(&awaited, (uintptr_t)call->arguments[0], sizeof awaited) &&
         awaited & SIGNAL_BIT(WORLD_STOP_SIGNAL);
}

static const char *summon(struct member *member) {
  struct call_site blocked;
  long looked = stop.calls_are_hidden ? -EACCES : proc_blocked_call(member->entry, &blocked);
  stop.calls_are_hidden = looked == -EACCES;
  if (looked == 0) {
    if (would_take_stop_signal(&blocked.call))
      return "a thread that cannot be traced waits for signal 33";
    member->signalled.blocked_call = blocked;
  }
  bool still_pending =
      member->owes_answer && proc_pending_signals(member->entry) & SIGNAL_BIT(WORLD_STOP_SIGNAL);
  long sent = still_pending ? 0 : parking_summon(stop.process, member->tid);
  if (sent != 0 && sent != -ESRCH) return cannot_signal;
  member->state = sent == 0 ? MEMBER_ASKED : MEMBER_GONE;
  member->owes_answer = true;
  return NULL;
}

static void check(struct member *member) {
  struct parking *latest = parking_latest();
  for (struct parking *parking = latest; parking != stop.seen; parking = parking->earlier) {
    struct member *arrived = roster_find(parking->thread.tid);
    if (arrived) arrived->signalled.parking = parking;
  }
  stop.seen = latest;
  if (!member->signalled.parking) return;
  member->signalled.parking->blocked_call = member->signalled.blocked_call;
  member->state = MEMBER_STOPPED;
  member->owes_answer = false;
}

static void stop_threads(void *unused) {
  (void)unused;
  static const struct stop_method method = {summon, check, parking_await_arrival};
  int self = (int)SYSCALL(gettid);
  stop.failure =
      roster_stop_all(&method, stop.process, stop.caller, self == stop.caller ? 0 : self);
}

static bool read_threads(void) {
  for (const struct parking *parking = parking_latest(); parking; parking = parking->earlier) {
    if (!findings_add_thread(parking->thread)) return false;
    findings_add_value(parking->alternate_stack);
    findings_add_unread_signals(parking->pending_signals);
  }
  findings_add_unread_signals(pending_signals());
  return true;
}

const char *signaller_stop(void) {
  if (SECCOMP_ANY_LETHAL(SYS_rt_tgsigqueueinfo, SYS_rt_sigreturn) || !parking_open())
    return cannot_signal;
  stop = (typeof(stop)){.process = (int)SYSCALL(getpid), .caller = (int)SYSCALL(gettid)};
  /* The threads are still running, and may count on the number of their next descriptor. */
  if (!task_run_with_private_files(stop_threads, NULL)) stop_threads(NULL);
  if (!stop.failure && !read_threads()) stop.failure = NO_MEMORY_FOR_THREADS;
  if (stop.failure)
    parking_close();
  else
    parking_watch_handlers();
  return stop.failure;
}

void signaller_resume(void) { parking_close(); }
