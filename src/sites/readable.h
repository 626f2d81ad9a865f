/* Which words of a stack may be read. Unwind tables can be wrong, and the outermost frame of a
 * coroutine often has none, so a walk may stray past the stack's end. */
#ifndef GLEANER_SITES_READABLE_H
#define GLEANER_SITES_READABLE_H

#include "base/range.h"

/* The pages about this thread's stack pointer that the kernel has vouched for. */
extern INTERNAL THREAD_LOCAL struct range readable_pages;

/* Returns false if a seccomp filter forbids the probe, so that a readable word may be reported as
 * unreadable. */
bool readable_can_probe(void);

bool readable_after_asking(uintptr_t address);

static inline bool word_is_readable(uintptr_t address) {
  if (address % sizeof(uintptr_t)) return false;
  return LIKELY(range_contains(readable_pages, address)) || readable_after_asking(address);
}

#endif
