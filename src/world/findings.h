/* What a stop has learned, on its way into a `struct world`. One task at a time adds to it. */
#ifndef GLEANER_WORLD_FINDINGS_H
#define GLEANER_WORLD_FINDINGS_H

#include "world/world.h"

/* Why a stop fails when any function of this folder cannot get memory. */
#define NO_MEMORY_FOR_THREADS "there was no memory for the threads' registers"

void findings_clear(void);

/* False if there is no memory. */
bool findings_add_thread(struct stopped_thread thread);

/* A word that the kernel holds for the program. Casts doubt if there is no memory. */
void findings_add_value(uintptr_t value);

/* Signals (bit N-1 for signal N) that are pending, and whose values could not be read. */
void findings_add_unread_signals(uint64_t pending);

struct world findings_so_far(void);

#endif
