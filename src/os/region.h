/* Gleaner's own memory, which is never scanned for pointers.
 *
 * A region is an array that grows in place at a fixed address. Its address space is set aside only
 * by convention, in a zone that the kernel does not hand out, so that it counts against RLIMIT_AS
 * only as far as it is used. Each region is a static object whose owner serialises all calls on it:
 *
 *   static struct region threads = {.limit = 64 * MIB};
 */
#ifndef GLEANER_OS_REGION_H
#define GLEANER_OS_REGION_H

#include "base/range.h"

struct region {
  size_t limit;        /* The most it may ever hold. */
  char *base;          /* NULL until first use, then constant and aligned to a huge page. */
  size_t mapped;       /* Bytes usable from `base`; never shrinks. */
  size_t used;         /* Bytes handed out by region_append; the owner may lower it. */
  struct region *next; /* In the list of all regions. */
};

/* Makes the first `bytes` usable. New memory is zero. False if the system has no more. */
bool region_reserve(struct region *region, size_t bytes);

/* Room for `bytes` more after those used, or NULL. Not zero if it was used before. */
void *region_append(struct region *region, size_t bytes);

/* Empties the region, and gives back the pages beyond its first `keep` bytes. */
void region_reset(struct region *region, size_t keep);

/* The lowest mapped part of any region that overlaps `within`, or an empty range. */
struct range region_first_within(struct range within);

#endif
