/* Runs of units: taking them from the system, and giving empty ones back.
 *
 * The heap's range is not reserved. It is mapped as it is needed, around anything that the program
 * has put there. All calls need pages_lock. */
#ifndef GLEANER_HEAP_PAGES_H
#define GLEANER_HEAP_PAGES_H

#include "heap/unit.h"
#include "os/lock.h"

extern INTERNAL struct lock pages_lock;

struct run {
  size_t first; /* 0 if there is no memory. */
  bool is_zero;
};

/* `alignment` is in bytes. A `dense` run will be used throughout, so huge pages suit it. */
struct run pages_take(size_t count, size_t alignment, bool dense);

/* Whether that many units could be had without a page fault. */
bool pages_have_idle_run(size_t count);

/* Takes exactly these units, if they are free. */
bool pages_take_at(size_t first, size_t count);

enum run_condition {
  RUN_USED,     /* May hold anything. */
  RUN_ALTERED,  /* The program may also have changed its protection or mapping. */
  RUN_UNMAPPED, /* Its pages were moved away. */
};

void pages_give(size_t first, size_t count, enum run_condition condition);

/* Small garbage blocks are full of pointers to other garbage, and a large block that reuses their
 * memory often has parts that its owner never writes. The first records such units before they are
 * given back. The second zeroes those in a run; pages_take does so itself unless the run is dense.
 */
void pages_record_garbage(size_t first, size_t count);
void pages_zero_garbage(size_t first, size_t count);

/* Tells how much memory the collector has just freed and expects to be used again soon. */
void pages_expect_reuse(size_t bytes);

/* Gives all free memory back to the system; true if there was any. */
bool pages_trim(void);

/* The lowest part of the heap's own mappings that overlaps `within`, or an empty range. */
struct range pages_first_mapped_within(struct range within);

/* These two need no lock, and may be a little out of date. */
size_t pages_taken_bytes(void);
size_t pages_idle_bytes(void); /* Free, but still occupying memory. */

#endif
