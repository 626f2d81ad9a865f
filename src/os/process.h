/* Facts about the process that are needed before libc is initialised, or behind its back. */
#ifndef GLEANER_OS_PROCESS_H
#define GLEANER_OS_PROCESS_H

#include "base/bits.h"

/* The loader's record of where the kernel put argc, which argv and the environment follow. */
extern void *__libc_stack_end;

/* The arrays that the kernel gave the program. */
char **process_first_arguments(void);
char **process_first_environment(void);

/* Like secure_getenv, but also works before libc's constructor. */
const char *process_variable(const char *name);

/* Call as the process starts, and in the child of a fork. */
void process_note_identity(void);

/* False in a child that ran no fork handlers, at least until its first pause. */
bool process_is_as_noted(void);

/* False in a child that borrows its parent's memory, as after vfork: the threads that use that
 * memory are not its own. One call at a time. */
bool process_owns_its_memory(void);

#endif
