/* The call that a thread is making through libc's `syscall`, whose code does not show the number.
 */
#ifndef GLEANER_WORLD_ANNOUNCED_H
#define GLEANER_WORLD_ANNOUNCED_H

#include "world/call.h"

/* A digest stands for the arguments, which would keep blocks alive. */
struct announcement {
  long number;
  uint64_t digest;
};

/* Gives the thread's earlier announcement, to restore when the call has ended. */
struct announcement announce_call(long number, const long arguments[CALL_ARGUMENTS]);
void announcement_restore(struct announcement earlier);

/* CALL_UNKNOWN unless this thread has announced a call with these arguments. */
long announced_number(const long arguments[CALL_ARGUMENTS]);

#endif
