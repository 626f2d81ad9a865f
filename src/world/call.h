/* A system call at which a thread was stopped, described without reference to the processor. */
#ifndef GLEANER_WORLD_CALL_H
#define GLEANER_WORLD_CALL_H

#include <errno.h>

#include "base/bits.h"

/* Results by which the kernel tells itself to make a call again (its include/linux/errno.h). Only a
 * tracer sees them. */
enum {
  RESTART_UNLESS_HANDLER_OBJECTS = -512, /* A handler without SA_RESTART turns it into EINTR. */
  RESTART_UNLESS_HANDLER_RUNS = -514,    /* Any handler turns it into EINTR. */
};

enum { CALL_ARGUMENTS = 6, CALL_UNKNOWN = -1 };

struct call {
  long number;
  long arguments[CALL_ARGUMENTS];
};

struct call_site {
  struct call call;
  long result;
  uintptr_t pc; /* Just after the instruction that makes the call. */
  uintptr_t sp;
};

static inline bool result_is_restart(long result) {
  return result == RESTART_UNLESS_HANDLER_OBJECTS || result == RESTART_UNLESS_HANDLER_RUNS;
}

static inline bool result_is_interruption(long result) {
  return result == -EINTR || result_is_restart(result);
}

#endif
