/* The making of a stub's legs, shared by continuation.c, waits.c and transfers.c. */
#ifndef GLEANER_WORLD_PLAN_H
#define GLEANER_WORLD_PLAN_H

#include "world/stub.h"

struct plan {
  struct stub_frame frame; /* A draft. The legs are set by whoever plans. */
  uintptr_t place;         /* Where the frame will lie. */
  struct call first;       /* Its number is CALL_UNKNOWN if there is only the second leg. */
  uint64_t stopped_at;     /* No earlier than the interruption. */
  long result;             /* Of the interrupted call or leg. */
  bool in_second_leg;
};

/* The address that a member of the frame will have, as a call's argument. */
#define PLACE_OF(plan, member) ((long)((plan)->place + offsetof(struct stub_frame, member)))

/* What the thread is to do about its call. */
enum course {
  LEAVE_ALONE,     /* The result stands, or the kernel will make the call again by itself. */
  CALL_AGAIN,      /* As it is, with no stub. */
  RUN_LEGS,        /* In the stub. */
  END_WITH_RESULT, /* The time is up, and `result` is what the call gives then. */
};

#endif
