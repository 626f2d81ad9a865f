/* A running process as /proc shows it, without disturbing it. */
#ifndef GLEANER_CLI_TARGET_H
#define GLEANER_CLI_TARGET_H

#include <glib.h>

#include "graph/inquiry.h"

struct thread_view {
  int tid;
  int process;
  char state; /* As ps shows it; 0 if the thread is gone. */
  /* All of WORLD_STOP_SIGNAL. */
  bool catches;
  bool blocks;
  bool has_pending;
};

/* Of int, oldest first. Empty if the process is gone. */
GArray *target_threads(int pid);

struct thread_view target_thread(int pid, int tid);

static inline bool thread_is_alive(struct thread_view thread) {
  return thread.state && !strchr("ZX", thread.state);
}

static inline bool thread_is_stopped(struct thread_view thread) { return thread.state == 'T'; }

/* An enum beacon, a higher number from another release, or a negated error number. */
int target_beacon(int pid, int tid);

/* Tells the inquiry of the call in which the thread is blocked, if we may see that. */
void target_note_call(int pid, int tid, struct inquiry *inquiry);

#endif
