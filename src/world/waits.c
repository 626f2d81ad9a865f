#include "world/waits.h"

#include <fcntl.h>
#include <linux/futex.h>

#include "os/clock.h"
#include "world/descriptor.h"
#include "world/program_memory.h"

/* Flags of io_uring_enter that older headers lack. */
enum {
  RING_EXTENDED_ARGUMENT = 1 << 3,
  RING_ABSOLUTE_TIME = 1 << 5,
  RING_REGISTERED_WAIT = 1 << 6
};

enum { NO_ARGUMENT = -1 };

uint64_t plan_time_left(struct plan *plan, uint64_t timeout) {
  if (!plan->frame.deadline) plan->frame.deadline = plan->stopped_at + timeout;
  return excess(plan->frame.deadline, clock_now_ns());
}

void plan_readiness(struct plan *plan, short events, uint64_t time_left, long result_on_timeout) {
  struct stub_frame *frame = &plan->frame;
  frame->readiness = (struct pollfd){.fd = (int)frame->original.arguments[0], .events = events};
  frame->timeout = timespec_of(time_left);
  frame->first_complete = 1;
  frame->first_credit = 0;
  frame->first_if_zero = result_on_timeout;
  plan->first = (struct call){SYS_ppoll, {PLACE_OF(plan, readiness), 1, PLACE_OF(plan, timeout)}};
}

static enum course wait_milliseconds(struct plan *plan, int argument) {
  int timeout = (int)plan->frame.original.arguments[argument];
  if (timeout <= 0) return CALL_AGAIN;
  uint64_t left = plan_time_left(plan, (uint64_t)timeout * NS_PER_MS);
  plan->frame.second.arguments[argument] = (long)((left + NS_PER_MS - 1) / NS_PER_MS);
  return RUN_LEGS;
}

/* Sets the frame's timeout to what is left of the timespec at `address`. */
static bool shorten(struct plan *plan, uintptr_t address) {
  struct timespec timeout = {0};
  if (!plan->frame.deadline && (!address || !program_read(&timeout, address, sizeof timeout)))
    return false;
  plan->frame.timeout =
      timespec_of(plan_time_left(plan, duration_of(timeout.tv_sec, timeout.tv_nsec)));
  return true;
}

/* `remainder` is the argument in which the kernel reports the time left, if the call has one. */
static enum course wait_timespec(struct plan *plan, int argument, int remainder) {
  const long *arguments = plan->frame.original.arguments;
  bool reported = remainder != NO_ARGUMENT && arguments[remainder];
  if (!shorten(plan, (uintptr_t)arguments[reported ? remainder : argument])) return CALL_AGAIN;
  plan->frame.second.arguments[argument] = PLACE_OF(plan, timeout);
  return RUN_LEGS;
}

/* The kernel has written the time left over the timeout, but would not count the pause. A timeval
 * is laid out like a timespec, in units of a microsecond. */
static enum course wait_in_place(struct plan *plan, int argument, long ns_per_unit) {
  uintptr_t address = (uintptr_t)plan->frame.original.arguments[argument];
  struct timespec timeout;
  if (!address || !program_read(&timeout, address, sizeof timeout)) return CALL_AGAIN;
  uint64_t left = plan_time_left(plan, duration_of(timeout.tv_sec, timeout.tv_nsec * ns_per_unit));
  timeout = timespec_of(left + (uint64_t)ns_per_unit - 1);
  timeout.tv_nsec /= ns_per_unit;
  program_write(address, &timeout, sizeof timeout);
  return CALL_AGAIN;
}

static enum course wait_on_clock(struct plan *plan) {
  clockid_t clock = (clockid_t)plan->frame.original.arguments[0];
  bool counts_processor_time = clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID;
  if (counts_processor_time || plan->frame.original.arguments[1] & TIMER_ABSTIME) return CALL_AGAIN;
  return wait_timespec(plan, 2, 3);
}

static enum course wait_on_futex(struct plan *plan) {
  switch ((int)plan->frame.original.arguments[1] & FUTEX_CMD_MASK) {
  case FUTEX_WAIT:
    return wait_timespec(plan, 3, NO_ARGUMENT);
  case FUTEX_WAIT_BITSET:
    return CALL_AGAIN;
  default:
    return LEAVE_ALONE;
  }
}

/* io_uring_enter gives EINTR only if it submitted nothing. */
static enum course wait_on_ring(struct plan *plan) {
  struct stub_frame *frame = &plan->frame;
  long form = frame->original.arguments[3] &
              (RING_EXTENDED_ARGUMENT | RING_ABSOLUTE_TIME | RING_REGISTERED_WAIT);
  if (form != RING_EXTENDED_ARGUMENT ||
      !program_read(&frame->ring_wait, (uintptr_t)frame->original.arguments[4],
                    sizeof frame->ring_wait) ||
      !shorten(plan, frame->ring_wait.timeout))
    return CALL_AGAIN;
  frame->ring_wait.timeout = (uint64_t)PLACE_OF(plan, timeout);
  frame->second.arguments[4] = PLACE_OF(plan, ring_wait);
  return RUN_LEGS;
}

/* A socket's timeout is no argument of the call, so the waiting is done by a poll before it. */
static enum course wait_on_socket(struct plan *plan, short events) {
  const struct call *call = &plan->frame.original;
  uint64_t timeout =
      socket_timeout(call->arguments[0], events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO);
  if (!timeout) return CALL_AGAIN;
  uint64_t left = plan_time_left(plan, timeout);
  bool connecting =
      call->number == SYS_connect && socket_option(call->arguments[0], SO_DOMAIN) != AF_UNIX;
  plan->result = connecting ? -EINPROGRESS : -EAGAIN;
  /* The poll said "ready", and yet the call blocked. */
  if (!left && plan->in_second_leg) return END_WITH_RESULT;
  plan_readiness(plan, events, left, plan->result);
  return RUN_LEGS;
}

/* The read itself does the waiting, since a poll would not honour SA_RESTART. */
static enum course wait_on_terminal(struct plan *plan) {
  uint64_t timeout = terminal_timeout(plan->frame.original.arguments[0]);
  if (!timeout) return LEAVE_ALONE;
  if (!plan_time_left(plan, timeout)) plan_readiness(plan, POLLIN, 0, 0);
  return RUN_LEGS;
}

/* What the call waits for on the descriptor that is its first argument, or 0. */
static short awaited_events(long number) {
  switch (number) {
  case SYS_read:
  case SYS_readv:
  case SYS_preadv2:
  case SYS_recvfrom:
  case SYS_recvmsg:
  case SYS_recvmmsg:
  case SYS_accept:
  case SYS_accept4:
    return POLLIN;
  case SYS_write:
  case SYS_writev:
  case SYS_pwritev2:
  case SYS_sendto:
  case SYS_sendmsg:
  case SYS_sendmmsg:
  case SYS_sendfile:
  case SYS_connect:
    return POLLOUT;
  default:
    return 0;
  }
}

enum course plan_wait(struct plan *plan) {
  long number = plan->frame.original.number;
  /* Of the calls that the kernel repeats in this way, only a terminal's read has a timeout that
   * would start afresh. */
  if (plan->result == RESTART_UNLESS_HANDLER_OBJECTS && !plan->frame.deadline)
    return number == SYS_read ? wait_on_terminal(plan) : LEAVE_ALONE;
  if (number == SYS_read && plan->frame.deadline && wait_on_terminal(plan) == RUN_LEGS)
    return RUN_LEGS;
  if (awaited_events(number)) return wait_on_socket(plan, awaited_events(number));
  switch (number) {
  case SYS_pause:
  case SYS_rt_sigsuspend:
  case SYS_msgrcv:
  case SYS_msgsnd:
  case SYS_semop:
  case SYS_splice:
    return CALL_AGAIN;
  case SYS_poll:
    return wait_milliseconds(plan, 2);
  case SYS_epoll_wait:
  case SYS_epoll_pwait:
    return wait_milliseconds(plan, 3);
  case SYS_nanosleep:
    return wait_timespec(plan, 0, 1);
  case SYS_rt_sigtimedwait:
    return wait_timespec(plan, 2, NO_ARGUMENT);
  case SYS_epoll_pwait2:
  case SYS_semtimedop:
    return wait_timespec(plan, 3, NO_ARGUMENT);
  case SYS_io_getevents:
  case SYS_io_pgetevents:
    return wait_timespec(plan, 4, NO_ARGUMENT);
  case SYS_ppoll:
    return wait_in_place(plan, 2, 1);
  case SYS_pselect6:
    return wait_in_place(plan, 4, 1);
  case SYS_select:
    return wait_in_place(plan, 4, NS_PER_MICROSECOND);
  case SYS_clock_nanosleep:
    return wait_on_clock(plan);
  case SYS_futex:
    return wait_on_futex(plan);
  case SYS_io_uring_enter:
    return wait_on_ring(plan);
  default:
    return LEAVE_ALONE;
  }
}

bool call_is_interruptible(const struct call *call) {
  int command = (int)call->arguments[1];
  switch (call->number) {
  case SYS_futex:
    command &= FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  case SYS_fcntl:
    return command == F_SETLKW || command == F_OFD_SETLKW;
  case SYS_wait4:
  case SYS_waitid:
  case SYS_flock:
  case SYS_open:
  case SYS_openat:
  case SYS_splice:
  case SYS_mq_timedsend:
  case SYS_mq_timedreceive:
    return true;
  default:
    return awaited_events(call->number) != 0;
  }
}
