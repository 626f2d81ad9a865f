/* Leaving the program's stack, which may be small, and which is scanned: Gleaner's own frames would
 * leave stale pointers there. */
#ifndef GLEANER_OS_STACK_H
#define GLEANER_OS_STACK_H

#include "base/range.h"

/* `saved` is the lowest part in use of the stack that was left. It holds the registers that a call
 * preserves; the others are dead, and are cleared on return. */
typedef void stack_function(void *context, struct range saved);

void stack_switch_and_call(void *context, stack_function *function, uintptr_t stack_end);

/* Zeroes the 1 KiB below its return address, and gives `result` without storing it. That is more
 * than the allocator's slow paths use. Later frames are laid over dead ones, and would show their
 * pointers in unused slots. */
void *stack_wipe_and_give(void *result);

#endif
