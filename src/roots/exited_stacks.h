/* glibc keeps the stack of a thread that has exited, with its thread-local storage and its control
 * block, until the thread is joined and then in a cache. Of all that, only the result of a thread
 * that can still be joined is live. */
#ifndef GLEANER_ROOTS_EXITED_STACKS_H
#define GLEANER_ROOTS_EXITED_STACKS_H

/* Sets `exited_stack` in the areas (roots/areas.h) of such stacks, and adds those results as roots.
 * Stacks that the program supplied, and those of the threads that a fork left behind, are not among
 * them. Call after areas_note_thread. Needs faults caught (os/fault.h). */
void exited_stacks_find(void);

#endif
