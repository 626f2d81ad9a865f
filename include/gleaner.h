/* Gleaner's optional interface. A program needs none of it to be collected or checked.
 * Any thread may call these functions; a signal handler may not. See gleaner(3). */
#ifndef GLEANER_H
#define GLEANER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GLEANER_API __attribute__((visibility("default")))

/* Runs one collection as reclaim=all would: allocation sites need no confirmation. A block is
 * reclaimed by the second collection that finds it unreachable, or sooner in a program that has
 * long lived on the collector. Gives 0, or -1 if none could run. */
GLEANER_API int gleaner_collect(void);

/* No collection starts between these two calls, which nest. */
GLEANER_API void gleaner_disable(void);
GLEANER_API void gleaner_enable(void);

/* Keeps the block that `address` points into, and all that it reaches, until it is freed. realloc
 * passes this on. Gives 0, or -1 if there is no such block. */
GLEANER_API int gleaner_keep(const void *address);

/* Checks for leaks now, and reports as the end of the process would. Gives 1 if any block is lost,
 * 0 if none is, and -1 if no check could run. Stacks need mode=leaks or stacks=yes. */
GLEANER_API int gleaner_check_leaks(void);

/* No leak report counts the block that `address` points into, or what it reaches; nor is it
 * reclaimed. Gives 0, or -1 if there is no such block. */
GLEANER_API int gleaner_ignore_leak(const void *address);

/* Sizes are those of whole blocks. Counts start afresh in a forked child. */
struct gleaner_stats {
  uint64_t collections;
  uint64_t abandoned_collections;
  uint64_t reclaimed_bytes;
  uint64_t reclaimed_blocks;
  uint64_t live_bytes;      /* Reachable at the last collection. */
  uint64_t probation_bytes; /* Unreachable then, but still intact. */
  uint64_t allocated_bytes; /* In the program's blocks now, garbage included. */
  uint64_t max_pause_ns;
  uint64_t total_pause_ns;
  const char *why_not_reclaiming; /* NULL if it is reclaiming. Valid for ever. */
  uint64_t retained_bytes;  /* Unreachable at the last collection, and not shown to be a leak. */
  uint64_t confirmed_sites; /* Allocation sites whose unreachable blocks are reclaimed. */
  uint64_t vetoed_sites;    /* Those of which the program has used an unreachable block. */
};

/* Pass sizeof *stats: later releases add fields at the end. */
GLEANER_API void gleaner_get_stats(struct gleaner_stats *stats, size_t size);

enum { GLEANER_SITE_FRAMES = 5 };

/* An allocation site that is not a confirmed leak, as last examined. */
struct gleaner_retained_site {
  uint64_t bytes; /* In its unreachable blocks. */
  uint64_t blocks;
  const char *why_retained;                /* Valid for ever. */
  const void *frames[GLEANER_SITE_FRAMES]; /* Return addresses, innermost first; then NULL. */
};

/* Stores up to `capacity` sites, those with the most unreachable bytes first, and returns their
 * number. Pass sizeof *sites as `size`: later releases add fields at the end. */
GLEANER_API size_t gleaner_get_retained_sites(struct gleaner_retained_site *sites, size_t capacity,
                                              size_t size);

#ifdef __cplusplus
}
#endif

#endif
