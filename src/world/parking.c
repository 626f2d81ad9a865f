#include "world/parking.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>

#include "os/clock.h"
#include "os/signal.h"
#include "os/symbols.h"
#include "world/announced.h"
#include "world/continuation.h"
#include "world/registers.h"
#include "world/restorer.h"
#include "world/waits.h"

/* In place of the list's head while no stop is under way. */
static struct parking closed;

static struct parking *_Atomic latest = &closed;
static _Atomic uint32_t arrivals;
static _Atomic uint32_t closings;

/* The main thread leaves first, and unblocks ignored signals before others run: see
 * signals_block_unless_ignored. */
static _Atomic uint32_t main_departures;

enum { MAIN_THREAD = 1, OTHER_THREADS = 2 }; /* Futex bitsets. */

#define MAIN_THREAD_PATIENCE_NS (5 * NS_PER_MS)

/* glibc's, for the signals that are not ours. */
static void (*_Atomic displaced_handler)(int, siginfo_t *, void *);

static parking_guest *_Atomic guest;

static void park(struct parking *parking) {
  bool is_main = parking->thread.tid == SYSCALL(getpid);
  parking->earlier = latest;
  do {
    if (parking->earlier == &closed) return;
  } while (!atomic_compare_exchange_weak(&latest, &parking->earlier, parking));
  arrivals++;
  SYSCALL(futex, &arrivals, FUTEX_WAKE_PRIVATE, 1);
  for (uint32_t seen = closings; !parking->released; seen = closings)
    SYSCALL(futex, &closings, FUTEX_WAIT_BITSET_PRIVATE, seen, NULL, NULL,
            is_main ? MAIN_THREAD : OTHER_THREADS);
  if (!is_main) return;
  signals_unblock(parking->ignored_signals);
  main_departures++;
  SYSCALL(futex, &main_departures, FUTEX_WAKE_PRIVATE, 1);
}

static bool is_in_libc(uintptr_t pc) { return range_contains(libc_range(), pc); }

/* The kernel does not tell a handler which call it interrupted, and a wrong guess would be grave.
 * Other code than libc's may jump to one instruction with several numbers. What /proc showed may be
 * an earlier call with the same arguments, such as the write before a short read. */
static long call_number(const struct call_site *site, const struct call_site *blocked) {
  long number = CALL_UNKNOWN;
  if (is_in_libc(site->pc)) {
    number = decode_call_number(site->pc);
    if (number == CALL_UNKNOWN) number = announced_number(site->call.arguments);
  }
  if (number == CALL_UNKNOWN && site->result == -EINTR && blocked->pc == site->pc &&
      blocked->sp == site->sp &&
      memcmp(blocked->call.arguments, site->call.arguments, sizeof site->call.arguments) == 0)
    return blocked->call.number;
  return number;
}

/* Every resuming thread sees a signal that is pending for the process, but only one will handle it.
 * Moving it to this thread's queue settles which; real-time signals would lose their order. */
static bool claim(int signal) {
  uint64_t set = SIGNAL_BIT(signal);
  siginfo_t info = {0};
  if (signal >= __SIGRTMIN) return true;
  if (SYSCALL(rt_sigtimedwait, &set, &info, &(struct timespec){0}, sizeof set) != signal)
    return false;
  signal_queue_to_self(&info);
  return true;
}

/* Decides as the kernel would have: whether one of the program's handlers is about to run, and ends
 * a call that has this restart code. */
static NOINLINE bool handler_will_interrupt(const ucontext_t *context, long restart) {
  uint64_t blocked = signals_in(&context->uc_sigmask);
  uint64_t due = pending_signals() & ~blocked & ~SIGNAL_BIT(WORLD_STOP_SIGNAL);
  for (; due; due &= due - 1) {
    int signal = (int)lowest_bit(due) + 1;
    struct kernel_sigaction action = {0};
    signal_swap_action(signal, NULL, &action);
    if (action_has_handler(&action) &&
        (restart == RESTART_UNLESS_HANDLER_RUNS || !(action.flags & SA_RESTART)) && claim(signal))
      return true;
  }
  return false;
}

static NOINLINE void repair_call(ucontext_t *context, const struct call_site *blocked,
                                 uint64_t stopped_at, struct stub_frame *room) {
  struct call_site site;
  if (!signalled_call_site(context, &site)) return;
  if (site.call.number == CALL_UNKNOWN && !call_site_is_in_stub(&site))
    site.call.number = call_number(&site, blocked);
  bool changed = continue_call(&site, stopped_at, room);
  if (!changed && !(result_is_restart(site.result) && call_is_interruptible(&site.call))) return;
  if (result_is_restart(site.result) && handler_will_interrupt(context, site.result))
    site.result = -EINTR;
  set_signalled_call_site(context, &site);
}

static void on_signal(int signal, siginfo_t *info, void *argument) {
  if (info->si_code != SI_TIMER) {
    void (*handler)(int, siginfo_t *, void *) = displaced_handler;
    if (handler) handler(signal, info, argument);
    return;
  }
  ucontext_t *context = argument;
  uint64_t stopped_at = clock_now_ns();
  struct parking parking = {.thread = signalled_thread(context),
                            .alternate_stack = (uintptr_t)context->uc_stack.ss_sp,
                            .pending_signals = pending_signals(),
                            .own_mask = signals_in(&context->uc_sigmask)};
  parking.thread.tid = (int)SYSCALL(gettid);
  if (info->si_value.sival_ptr == &closed)
    park(&parking);
  else if (guest)
    guest(info, context, &parking.blocked_call);

  /* Unless we are on the alternate stack and the thread was not, the signal's own frame occupies
   * the place below the red zone. This variable outlives us: the stack pointer will be set to it.
   */
  _Alignas(16) struct stub_frame room;
  struct range alternate = range_of(context->uc_stack.ss_sp, context->uc_stack.ss_size);
  bool same_stack = range_contains(alternate, (uintptr_t)&room) ==
                    range_contains(alternate, parking.thread.stack_pointer);
  repair_call(context, &parking.blocked_call, stopped_at, same_stack ? &room : NULL);
  __asm__ volatile("" : : "r"(&room) : "memory");
}

static bool install_handler(void) {
  struct kernel_sigaction action = {0};
  if (!signal_swap_action(WORLD_STOP_SIGNAL, NULL, &action)) return false;
  if (action.handler == on_signal) return true;
  displaced_handler = action_has_handler(&action) ? action.handler : NULL;
  action = with_restorer((struct kernel_sigaction){
      .handler = on_signal, .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK, .mask = ALL_SIGNALS});
  return signal_swap_action(WORLD_STOP_SIGNAL, &action, NULL);
}

bool parking_listen(parking_guest *new_guest) {
  guest = new_guest;
  return install_handler();
}

bool parking_open(void) {
  if (!install_handler()) return false;
  latest = NULL;
  return true;
}

void parking_watch_handlers(void) {
  for (int signal = 1; signal < NSIG; signal++) {
    struct kernel_sigaction action = {0};
    if (!signal_swap_action(signal, NULL, &action) || !action_has_handler(&action) ||
        !is_in_libc((uintptr_t)action.restorer))
      continue;
    action.restorer = finalising_restorer;
    signal_swap_action(signal, &action, NULL);
  }
}

/* The signal poses as a timer's, because execve discards those. Any other would stay pending in a
 * thread that was just calling execve, and kill the new program. */
long parking_summon(int process, int tid) {
  siginfo_t info = {.si_signo = WORLD_STOP_SIGNAL, .si_code = SI_TIMER};
  info.si_value.sival_ptr = &closed;
  return SYSCALL(rt_tgsigqueueinfo, process, tid, WORLD_STOP_SIGNAL, &info);
}

struct parking *parking_latest(void) {
  return latest;
}

bool parking_await_arrival(uint64_t timeout_ns) {
  static uint32_t seen;
  uint32_t before = seen;
  struct timespec timeout = timespec_of(timeout_ns);
  SYSCALL(futex, &arrivals, FUTEX_WAIT_PRIVATE, before, &timeout);
  seen = arrivals;
  return seen != before;
}

static void wake(unsigned threads) {
  closings++;
  SYSCALL(futex, &closings, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, threads);
}

static void release_main_thread(struct parking *parking) {
  uint32_t departures = main_departures;
  struct timespec patience = timespec_of(MAIN_THREAD_PATIENCE_NS);
  parking->ignored_signals = signals_ignored_among(~parking->own_mask);
  parking->released = true;
  wake(MAIN_THREAD);
  SYSCALL(futex, &main_departures, FUTEX_WAIT_PRIVATE, departures, &patience);
}

void parking_close(void) {
  struct parking *parked = atomic_exchange(&latest, &closed);
  struct parking **link = &parked;
  for (long process = SYSCALL(getpid); *link && (*link)->thread.tid != process;)
    link = &(*link)->earlier;
  struct parking *main_thread = *link;
  if (main_thread) {
    *link = main_thread->earlier;
    release_main_thread(main_thread);
  }
  for (struct parking *earlier; parked; parked = earlier) {
    earlier = parked->earlier;
    parked->released = true;
  }
  wake(OTHER_THREADS);
}
