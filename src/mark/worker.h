/* The memory that one member of the crew (os/crew.h) scans with. */
#ifndef GLEANER_MARK_WORKER_H
#define GLEANER_MARK_WORKER_H

#include "mark/marker.h"

/* Bytes of the page before, so that no pointer is cut in two. */
enum { OVERLAP = sizeof(uintptr_t) };

struct worker {
  _Alignas(CACHE_LINE_BYTES) char page[PAGE_BYTES + 2 * CACHE_LINE_BYTES];
  const struct marker_loops *loops;
  struct marker marker;
};

/* False if there is no memory for so many. */
bool workers_provide(unsigned count);
struct worker *worker_number(unsigned number);

/* How many workers have memory. */
unsigned workers_get_count(void);

/* A change takes effect at each worker's next reset. */
extern INTERNAL struct scan_policy workers_policy;

/* Empties its stack, and fits its filter to the heap as it is now. */
void worker_reset(struct worker *worker);

/* Scans memory that may fault, through a copy of each page. `consume` empties the stack. */
void worker_scan_pages(struct worker *worker, struct range range,
                       void (*consume)(struct worker *, void *), void *context);

#endif
