/* How much of the machine the process may use. */
#ifndef GLEANER_OS_LIMITS_H
#define GLEANER_OS_LIMITS_H

#include "base/bits.h"

/* Bytes that the process can still take before it meets the memory limit of its control group or of
 * one above it, in either version; SIZE_MAX if there is none. Page cache counts as available.
 * `root` is put before every path, and is "" except in tests. Opens descriptors for a moment. */
size_t cgroup_headroom(const char *root);

/* At least 1. */
unsigned allowed_cpu_count(void);

#endif
