/* Invalidates the rules and traces of modules that have been unloaded. */
#ifndef GLEANER_SITES_UNLOADING_H
#define GLEANER_SITES_UNLOADING_H

#include "sites/traces.h"

/* Starts `store`, unless it has started, and keeps it valid from then on. Returns false if there is
 * no memory. Needs the writer's lock. */
bool unloading_start_store(struct trace_store *store, unsigned guess_bits);

/* Call after each walk that is near_loader. The loader allocates before it maps anything, so an
 * unloaded module is noticed before another takes its addresses. That covers libc's own calls to
 * dlclose too. */
void unloading_forget_modules(void);

#endif
