#include "runtime/listener.h"

#include <sys/mman.h>

#include "collect/pause.h"
#include "graph/batch.h"
#include "graph/courier.h"
#include "graph/inquiry.h"
#include "heap/heap.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "runtime/answers.h"
#include "runtime/exec_guard.h"
#include "world/parking.h"
#include "world/registers.h"

_Atomic bool listener_has_seen_threads;
_Atomic uint32_t listener_deferred_ticket;

/* The rest of that inquiry. If two askers mix theirs up here, each still gets an answer, and one
 * of the wrong kind is refused. */
static _Atomic uint8_t deferred_kind;
static _Atomic uint8_t deferred_argument;
static _Atomic long deferring_process;

/* Under collector_lock. An asker may have repeated itself before it saw the answer. */
static uint32_t answered_ticket;

struct visit {
  struct inquiry inquiry;
  struct stopped_thread self;
};

static void answer_aside(void *argument) {
  const struct visit *visit = argument;
  int programs_errno = errno;
  answers_fill_batch(visit->inquiry, visit->self);
  if (courier_deliver(visit->inquiry.ticket, batch_records()))
    answered_ticket = visit->inquiry.ticket;
  batch_clear();
  errno = programs_errno;
}

static void defer(struct inquiry inquiry) {
  deferred_kind = inquiry.kind;
  deferred_argument = inquiry.argument;
  deferring_process = SYSCALL(getpid);
  listener_deferred_ticket = inquiry.ticket;
}

void listener_repeat_deferred(void) {
  siginfo_t info =
      inquiry_signal((struct inquiry){atomic_exchange(&listener_deferred_ticket, 0), deferred_kind,
                                      deferred_argument, CALL_UNKNOWN, 0});
  long process = SYSCALL_IF_SAFE(getpid, 0);
  if (process != deferring_process || SECCOMP_ANY_LETHAL(SYS_gettid, SYS_rt_tgsigqueueinfo)) return;
  signal_queue_to_self(&info);
}

static bool answering_is_forbidden(void) {
  return pause_is_forbidden() || courier_is_forbidden() ||
         SECCOMP_ANY_LETHAL(SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_rt_tgsigqueueinfo, SYS_mmap,
                            SYS_madvise);
}

static NOINLINE void adopt_call(struct inquiry inquiry, const ucontext_t *context,
                                struct call_site *blocked) {
  struct call_site site;
  if (!signalled_call_site(context, &site) || call_site_digest(&site) != inquiry.call_digest)
    return;
  *blocked = site;
  blocked->call.number = inquiry.call_number;
}

/* The thread may have been anywhere. A lock that is seen free is one that it does not hold. */
static void on_inquiry(const siginfo_t *info, const ucontext_t *context,
                       struct call_site *blocked) {
  struct visit visit = {inquiry_in(info), signalled_thread(context)};
  if (!visit.inquiry.ticket || answering_is_forbidden()) return;
  adopt_call(visit.inquiry, context, blocked);
  if (!lock_try(&collector_lock)) {
    defer(visit.inquiry);
    return;
  }
  if (visit.inquiry.ticket != answered_ticket && heap_locks_come_free())
    pause_run_aside(answer_aside, &visit);
  lock_release(&collector_lock);
}

void listener_start(void) {
  if (!parking_listen(on_inquiry)) return;
  exec_guard_unblock();
  SYSCALL(mmap, BEACON_ADDRESS, BEACON_LISTENING * PAGE_BYTES, PROT_NONE,
          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

void listener_take_signal_back(void) {
  listener_has_seen_threads = true;
  if (!seccomp_is_lethal(SYS_rt_sigaction)) parking_listen(on_inquiry);
}

/* The new filter is not yet in force, and any earlier one has let this through or led here. */
void listener_heed_seccomp(void) {
  static bool is_sandboxed;
  if (is_sandboxed || !(answering_is_forbidden() || seccomp_is_lethal(SYS_munmap))) return;
  is_sandboxed = true;
  SYSCALL(munmap, BEACON_ADDRESS + BEACON_SANDBOXED * PAGE_BYTES,
          (BEACON_LISTENING - BEACON_SANDBOXED) * PAGE_BYTES);
}
