/* One run of one job on one allocator. */
#ifndef GLEANER_BENCH_MEASURE_H
#define GLEANER_BENCH_MEASURE_H

#include <stdint.h>

#include "catalog.h"

struct measurement {
  double seconds;  /* By the wall clock. */
  double peak_mib; /* Resident, in the largest process. */
  uint64_t output_hash;
};

/* False, after showing the job's standard error, if it failed. */
bool measure(const struct group *group, const struct contender *contender, const struct job *job,
             struct measurement *result);

/* Whether the contender's allocator really serves malloc. The loader goes on without a preload that
 * is missing or exports no malloc, and glibc would be timed under another's name. */
bool contender_is_present(const struct group *group, const struct contender *contender);

#endif
