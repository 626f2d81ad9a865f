/* The x86-64 side of os/task.c. */
#ifndef GLEANER_OS_TASK_X86_64_H
#define GLEANER_OS_TASK_X86_64_H

#include <stdatomic.h>

#include "base/bits.h"

/* The clone system call. The child calls run(argument) on the stack that ends at `stack_end`, then
 * exits. `cleared` is for CLONE_CHILD_CLEARTID. Gives the child's id or a negated error number. */
INTERNAL long task_clone(unsigned long flags, uintptr_t stack_end, void (*run)(void *),
                         _Atomic uint32_t *cleared, void *argument);

#endif
