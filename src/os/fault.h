/* Reading memory that may fault: guard pages, the tail of a truncated file, protection keys.
 *
 * For this, SIGSEGV and SIGBUS have handlers of ours for the length of a pause. No thread of the
 * program runs meanwhile, so none can tell. */
#ifndef GLEANER_OS_FAULT_H
#define GLEANER_OS_FAULT_H

#include "base/bits.h"

/* With the world stopped and all signals blocked. Tasks started in between are covered too. */
bool faults_catch(void);
void faults_release(void);

/* Copies from within one page. False if that cannot be read. */
bool fault_copy(void *to, const void *from, size_t count);

/* Whether the page of `address` can be read. */
bool fault_probe(const void *address);

#endif
