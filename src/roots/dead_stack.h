/* What lies below a stack pointer is mostly left over from calls that have returned. But a
 * coroutine or signal stack may be an array in some frame, and then the frames below that array are
 * live. */
#ifndef GLEANER_ROOTS_DEAD_STACK_H
#define GLEANER_ROOTS_DEAD_STACK_H

#include "base/range.h"

/* Lazy binding saves every register this far down, and a signal needs about as much. So no program
 * can keep anything there, and one that seems to has a stack too small to call libc on. */
#define STACK_SCRATCH_BYTES (4 * KIB)

/* Whether the pointer seems to be on such an array within `stack`, made by makecontext or given to
 * sigaltstack. Needs faults caught (os/fault.h). */
bool is_on_carved_stack(struct range stack, uintptr_t stack_pointer);

#endif
