/* Where a thread finishes a system call that cannot simply be made again: part of its data has been
 * moved, or part of its time has passed.
 *
 * The thread is sent to a few instructions that make one or two calls (the legs), restore the
 * argument registers and jump back with the result that the original call would have had. The stub
 * decides nothing. Each stop derives the legs afresh from `original`, `done` and `deadline`, so
 * frames never nest and a deadline never moves. */
#ifndef GLEANER_WORLD_STUB_H
#define GLEANER_WORLD_STUB_H

#include <poll.h>
#include <sys/socket.h>
#include <time.h>

#include "world/call.h"

/* The io_uring_getevents_arg of Linux 5.11. */
struct ring_wait {
  uint64_t signal_mask;
  uint64_t mask_size_and_least_wait;
  uint64_t timeout;
};

/* Lies on the thread's stack, and the stack pointer points at it while the thread is in the stub.
 */
struct stub_frame {
  uintptr_t return_pc;
  uintptr_t return_sp;
  struct call original;
  long done; /* Added to the last leg's result. If there is any, it replaces an error. */

  /* The first leg's call is only in the registers. */
  long first_complete; /* The result that leads on to the second leg; any other is final. */
  long first_credit;   /* Added to `done` then. */
  long first_if_zero;  /* Stands in for a result of 0. */
  struct call second;

  /* The stub itself reads nothing below. */
  uint64_t deadline; /* Monotonic nanoseconds, or 0 until a timeout has been seen. */
  struct timespec timeout;
  struct pollfd readiness;
  union {
    struct msghdr message;
    struct ring_wait ring_wait;
  };
};

/* The addresses just after each leg's system call. A plan with one leg uses the second. */
INTERNAL extern const char stub_after_first_leg[];
INTERNAL extern const char stub_after_second_leg[];

#endif
