/* Allocation where blocks have notes (runtime_keeps_notes). It also keeps stale pointers from
 * hiding leaks: a block starts out zero, and Gleaner's frames leave no address behind. */
#ifndef GLEANER_RUNTIME_NOTED_H
#define GLEANER_RUNTIME_NOTED_H

#include "runtime/allocate.h"

/* As allocate, reallocate and release. The first serves the default alignment. */
void *noted_allocate(size_t size, struct caller caller);
void *noted_allocate_aligned(size_t size, size_t alignment, struct caller caller);
void *noted_reallocate(void *start, size_t size, struct caller caller);
void noted_release(void *start, const void *frame);

/* Whether any call of malloc itself has come here. */
bool noted_has_served_malloc(void);

#endif
