/* Keeps the heap whole across fork. */
#ifndef GLEANER_RUNTIME_FORK_H
#define GLEANER_RUNTIME_FORK_H

/* Call before the program can register its own, which may allocate: ours then run innermost. */
void fork_handlers_register(void);

#endif
