#include "world/tracing.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "os/region.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "world/findings.h"
#include "world/proc_threads.h"
#include "world/roster.h"

/* More than any processor's extended state. */
#define MOST_VECTOR_BYTES (64 * KIB)

#define ORPHAN_TIMEOUT_NS (5 * NS_PER_SECOND)
#define FIRST_LOOK_NS (10 * NS_PER_MS)
#define LONGEST_LOOK_NS NS_PER_SECOND
#define MAIN_THREAD_NAP_NS (NS_PER_MS / 20)

enum { SIGNALS_PER_PEEK = 32, MAIN_THREAD_NAPS = 40 };

const char tracing_refused[] = "ptrace is not available";

static struct region vectors = {.limit = 16 * GIB};
static int process;

static const char *interrupt(struct member *member) {
  /* The id may have passed to a thread of some other process. */
  if (SYSCALL(tgkill, process, member->tid, 0) == -ESRCH) {
    member->state = MEMBER_GONE;
    return NULL;
  }
  if (SYSCALL(ptrace, PTRACE_SEIZE, member->tid) != 0) return tracing_refused;
  SYSCALL(ptrace, PTRACE_INTERRUPT, member->tid);
  member->state = MEMBER_ASKED;
  return NULL;
}

static long get_registers(int tid, int set, struct iovec *buffer) {
  return SYSCALL(ptrace, PTRACE_GETREGSET, tid, set, buffer);
}

/* Lets a stopped thread act on `signal` or on a group stop. It stops again before it runs any code
 * of the program's. */
static void step_within_kernel(const struct member *member, int signal) {
  SYSCALL(ptrace, PTRACE_INTERRUPT, member->tid);
  SYSCALL(ptrace, PTRACE_CONT, member->tid, 0, signal);
}

/* Our own stop will do, or a group stop. A signal that the thread has taken is delivered first. */
static void note_stop(struct member *member, int options) {
  int status = 0;
  long changed = SYSCALL(wait4, member->tid, &status, __WALL | options);
  if (changed == 0) return;
  if (changed > 0 && WIFSTOPPED(status) && status >> 16 != PTRACE_EVENT_STOP) {
    step_within_kernel(member, WSTOPSIG(status));
    return;
  }
  struct iovec buffer = {&member->traced.registers, sizeof member->traced.registers};
  if (changed < 0 || !WIFSTOPPED(status) || get_registers(member->tid, NT_PRSTATUS, &buffer) != 0) {
    member->state = MEMBER_GONE;
    return;
  }
  member->state = MEMBER_STOPPED;
  member->traced.stopped_at = clock_now_ns();
}

static void check(struct member *member) { note_stop(member, WNOHANG); }

static bool await_sigchld(uint64_t timeout_ns) {
  uint64_t set = SIGNAL_BIT(SIGCHLD);
  struct timespec timeout = timespec_of(timeout_ns);
  return SYSCALL(rt_sigtimedwait, &set, NULL, &timeout, sizeof set) != -EAGAIN;
}

static void note_value(const siginfo_t *info) {
  /* Signals that a program queues have negative codes. */
  if (info->si_code < 0) findings_add_value((uintptr_t)info->si_value.sival_ptr);
}

static void read_queue(int tid, unsigned flags) {
  static siginfo_t batch[SIGNALS_PER_PEEK];
  struct __ptrace_peeksiginfo_args window = {.flags = flags, .nr = SIGNALS_PER_PEEK};
  long got;
  do {
    got = SYSCALL(ptrace, PTRACE_PEEKSIGINFO, tid, &window, batch);
    for (long i = 0; i < got; i++) note_value(&batch[i]);
    window.off += SIGNALS_PER_PEEK;
  } while (got == SIGNALS_PER_PEEK);
  if (got < 0) findings_add_unread_signals(ALL_SIGNALS);
}

static const char *read_thread(const struct member *member) {
  struct stopped_thread thread = traced_thread(&member->traced.registers);
  if (!thread.stack_pointer) return NULL; /* A worker of the kernel, too new to have its name. */
  if (!region_reserve(&vectors, vectors.used + MOST_VECTOR_BYTES)) return NO_MEMORY_FOR_THREADS;
  struct iovec buffer = {vectors.base + vectors.used, MOST_VECTOR_BYTES};
  if (get_registers(member->tid, VECTOR_REGISTER_SET, &buffer) != 0 &&
      get_registers(member->tid, BASIC_VECTOR_REGISTER_SET, &buffer) != 0)
    return tracing_refused;
  vectors.used += align_up(buffer.iov_len, CACHE_LINE_BYTES);
  thread.tid = member->tid;
  thread.vectors = range_of(buffer.iov_base, buffer.iov_len);
  read_queue(member->tid, 0);
  return findings_add_thread(thread) ? NULL : NO_MEMORY_FOR_THREADS;
}

static const char *stop_threads(const struct tracing *tracing) {
  static const struct stop_method method = {interrupt, check, await_sigchld};
  const char *failure = roster_stop_all(&method, process, tracing->caller, 0);
  vectors.used = 0;
  for (size_t i = 0; i < roster_count() && !failure; i++)
    if (roster_members()[i].state == MEMBER_STOPPED) failure = read_thread(&roster_members()[i]);
  return failure;
}

static void detach(const struct member *member) { SYSCALL(ptrace, PTRACE_DETACH, member->tid); }

/* The caller is waiting for us, in a call that it repeats. */
static void read_callers_signals(int tid) {
  struct member caller = {.tid = tid};
  (void)interrupt(&caller);
  while (caller.state == MEMBER_ASKED) note_stop(&caller, 0);
  if (caller.state != MEMBER_STOPPED) {
    findings_add_unread_signals(ALL_SIGNALS);
    return;
  }
  read_queue(tid, 0);
  read_queue(tid, PTRACE_PEEKSIGINFO_SHARED);
  detach(&caller);
}

static bool shared_queue_has(int tid, uint64_t signals) {
  siginfo_t batch[SIGNALS_PER_PEEK] = {0};
  struct __ptrace_peeksiginfo_args window = {.flags = PTRACE_PEEKSIGINFO_SHARED,
                                             .nr = SIGNALS_PER_PEEK};
  long got = SYSCALL(ptrace, PTRACE_PEEKSIGINFO, tid, &window, batch);
  for (long i = 0; i < got; i++)
    if (batch[i].si_signo > 0 && signals & SIGNAL_BIT(batch[i].si_signo)) return true;
  return false;
}

/* The kernel gives a process's signals to the main thread if that will have them, and programs come
 * to rely on it. Those that arrived during the pause would go to whichever thread ran first. */
static void let_main_thread_go_first(uint64_t pending) {
  struct member *first = roster_find(process);
  const struct member *other = NULL;
  uint64_t blocked = ALL_SIGNALS;
  if (!first || first->state != MEMBER_STOPPED) return;
  for (size_t i = 0; i < roster_count() && !other; i++)
    if (roster_members()[i].state == MEMBER_STOPPED && &roster_members()[i] != first)
      other = &roster_members()[i];
  SYSCALL(ptrace, PTRACE_GETSIGMASK, process, sizeof blocked, &blocked);
  if (!other || !(pending & ~blocked)) return;
  detach(first);
  struct timespec nap = timespec_of(MAIN_THREAD_NAP_NS);
  for (int i = 0; i < MAIN_THREAD_NAPS && shared_queue_has(other->tid, pending & ~blocked); i++)
    SYSCALL(clock_nanosleep, CLOCK_MONOTONIC, 0, &nap);
}

/* Our exit releases the threads all at once, which beats competing with those already released. */
static void prepare_release(const struct tracing *tracing) {
  struct member *end = roster_members() + roster_count();
  for (struct member *member = roster_members(); member < end; member++) {
    struct iovec buffer = {&member->traced.registers, sizeof member->traced.registers};
    if (member->traced.changed)
      SYSCALL(ptrace, PTRACE_SETREGSET, member->tid, NT_PRSTATUS, &buffer);
  }
  if (tracing->pending_at_release) let_main_thread_go_first(tracing->pending_at_release);
}

/* SIGSTOP has stopped the caller. The process counts as stopped, and its parent is told, only once
 * the threads that we hold have taken part too. */
static void complete_group_stop(void) {
  for (size_t i = 0; i < roster_count(); i++) {
    const struct member *member = &roster_members()[i];
    if (member->state != MEMBER_STOPPED) continue;
    step_within_kernel(member, 0);
    SYSCALL(wait4, member->tid, NULL, __WALL);
  }
}

static enum tracing_state await_order(struct task *task) {
  uint64_t interval = FIRST_LOOK_NS;
  while (task_await_change(task, TRACING_REPORTED, interval) == TRACING_REPORTED) {
    if (!proc_locator_is_suspended()) continue;
    complete_group_stop();
    interval = min_size(2 * interval, LONGEST_LOOK_NS);
  }
  return task->state;
}

/* The signal that ends us with the caller was asked for too late if another thread's execve had
 * already ended the caller. Only an order that follows our report shows that it had not. */
static enum tracing_state await_first_order(struct task *task) {
  task_change_state(task, TRACING_STARTED, TRACING_REPORTED);
  if (task_await_change(task, TRACING_REPORTED, ORPHAN_TIMEOUT_NS) == TRACING_REPORTED)
    task_change_state(task, TRACING_REPORTED, TRACING_ORPHANED);
  return task->state;
}

void tracing_run(void *argument) {
  struct tracing *tracing = argument;
  process = tracing->process;
  signals_set_mask(ALL_SIGNALS);
  /* A SIGSTOP for the process group must leave us running, for complete_group_stop. */
  (void)SYSCALL_IF_SAFE(setpgid, 0, 0);
  if (!task_isolate_process()) return;
  /* Our copy of the program's action might suppress the signal by which stops are reported. */
  signal_swap_action(SIGCHLD, &(struct kernel_sigaction){0}, NULL);
  enum tracing_state order = await_first_order(&tracing->task);
  if (order == TRACING_ORPHANED) return;
  while (order == TRACING_STOP_THREADS || order == TRACING_READ_CALLERS_SIGNALS) {
    if (order == TRACING_STOP_THREADS)
      tracing->failure = stop_threads(tracing);
    else
      read_callers_signals(tracing->caller);
    task_change_state(&tracing->task, order, TRACING_REPORTED);
    order = await_order(&tracing->task);
  }
  prepare_release(tracing);
}
