/* The handler of the stop signal, in which a thread waits out the pause.
 *
 * The signal may arrive long after its stop was abandoned. So it carries no message: the thread
 * parks if any stop is under way, and otherwise only repairs the call that it interrupted. */
#ifndef GLEANER_WORLD_PARKING_H
#define GLEANER_WORLD_PARKING_H

#include <signal.h>
#include <stdatomic.h>

#include "world/call.h"
#include "world/world.h"

/* On the parked thread's stack. The stopper owns it until parking_close. */
struct parking {
  struct stopped_thread thread;
  uintptr_t alternate_stack;
  uint64_t pending_signals;
  uint64_t own_mask;
  uint64_t ignored_signals;      /* For the stopper to set, in the main thread's. */
  struct call_site blocked_call; /* For the stopper to set, if it knows. */
  struct parking *earlier;
  _Atomic bool released;
};

/* Runs in the handler, with every signal blocked, for a timer's signal that is no summons. It may
 * set `blocked_call`. The interrupted call is then repaired as after a stop. */
typedef void parking_guest(const siginfo_t *info, const ucontext_t *context,
                           struct call_site *blocked_call);

/* Installs the handler if need be. False if it cannot. */
bool parking_listen(parking_guest *guest);

/* Installs the handler if need be, and makes threads park from now on. False if it cannot. */
bool parking_open(void);

/* Gives the program's handlers the restorer of restorer.h. Needs every thread stopped, so that none
 * changes an action meanwhile. */
void parking_watch_handlers(void);

/* Sends the signal. Gives 0 or a negated error number. */
long parking_summon(int process, int tid);

/* The last thread to have parked, or NULL. */
struct parking *parking_latest(void);

/* Sleeps until a thread has parked since the last call. False if none has within that time. */
bool parking_await_arrival(uint64_t timeout_ns);

void parking_close(void);

#endif
