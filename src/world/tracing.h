/* What the tracer process does, and how the collecting thread directs it. */
#ifndef GLEANER_WORLD_TRACING_H
#define GLEANER_WORLD_TRACING_H

#include "os/task.h"

/* Kept in the task's state. The tracer says REPORTED when it is ready, and after each order but the
 * last. */
enum tracing_state {
  TRACING_STARTED = TASK_STARTED,
  TRACING_STOP_THREADS,
  TRACING_READ_CALLERS_SIGNALS,
  TRACING_RELEASE,
  TRACING_REPORTED,
  TRACING_ORPHANED, /* No first order came, and the tracer is leaving. */
};

/* Each side writes only while the other waits for it. */
struct tracing {
  struct task task;
  int process;
  int caller;
  uint64_t pending_at_release; /* Signals, for the caller or the process. */
  const char *failure;
};

/* The failure when ptrace is denied, or another tracer has a thread. */
INTERNAL extern const char tracing_refused[];

/* The tracer's body. Its argument is a `struct tracing`. */
void tracing_run(void *argument);

#endif
