/* The library's start, and the options that it found. */
#ifndef GLEANER_RUNTIME_START_H
#define GLEANER_RUNTIME_START_H

#include "base/options.h"

/* Constant once it has started. File names are absolute. */
extern INTERNAL struct options runtime_options;
extern INTERNAL bool runtime_has_started;

void runtime_start_now(void);

/* The first caller is the library's constructor or an earlier allocation. Making a thread
 * allocates, so there is only one thread then. */
static inline void runtime_start(void) {
  if (UNLIKELY(!runtime_has_started)) runtime_start_now();
}

/* Whether each block has a note of its requested size and allocation stack. */
static inline bool runtime_keeps_notes(void) {
  return runtime_options.stacks || runtime_options.mode != MODE_COLLECT;
}

#endif
