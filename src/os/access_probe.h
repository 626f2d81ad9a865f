/* Detects accesses to ranges of private memory without a signal, by clearing the accessed bits of
 * their pages. It sees loads, stores and system calls alike.
 *
 * A result can prove an access, but never the absence of one: the kernel clears nothing in pages
 * that are locked or shared with a forked child, and may clear bits by itself. Both functions open
 * a descriptor for a moment. */
#ifndef GLEANER_OS_ACCESS_PROBE_H
#define GLEANER_OS_ACCESS_PROBE_H

#include "base/range.h"

struct access_probe {
  struct range range; /* Page-aligned, and adjacent to no other probe's. */
  bool was_accessed;
  size_t initially_referenced_bytes; /* SIZE_MAX if the probe could not be armed. */
};

/* Starts watching the `range` of each of `count` probes. Until access_probes_disarm, the ranges are
 * left out of core dumps, which is what makes each a mapping of its own. */
void access_probes_arm(struct access_probe *probes, size_t count);

/* Sets `was_accessed` in each of `count` armed probes, and stops watching. */
void access_probes_disarm(struct access_probe *probes, size_t count);

#endif
