/* The frame of every collection and check: the world stopped, and all its roots found. */
#ifndef GLEANER_COLLECT_PAUSE_H
#define GLEANER_COLLECT_PAUSE_H

#include "os/lock.h"
#include "roots/root.h"
#include "world/world.h"

/* First in the lock order (heap/heap.h). Take it with signals unblocked: a thread that waits for it
 * may have to be stopped by one. */
extern INTERNAL struct lock collector_lock;

/* By the program's seccomp filter. */
bool pause_is_forbidden(void);

/* Runs `run` on the collector's own stack, with signals blocked unless ignored. Gives NULL, or why
 * it could not. Needs collector_lock. */
const char *pause_run_aside(void (*run)(void *), void *context);

extern INTERNAL const char pause_in_vfork_child[];

struct pause {
  struct world world;
  struct stopped_thread self;
  struct root_set roots;
};

/* Has all that marking and sweeping need. It must leave no block coloured. */
typedef void pause_work(const struct pause *pause, void *context);

/* From within pause_run_aside. Gives NULL, or why `work` was not called. `includes_derived` is as
 * for roots_gather. */
const char *pause_world(pause_work *work, void *context, bool includes_derived);

#endif
