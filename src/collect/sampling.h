/* Whether probation covers every reclaimable block or a sample.
 *
 * Probation catches a hidden block only when the program frees or changes it, and doubles the peak
 * of garbage. So it covers every block until the program has, for some cycles in a row, leaked far
 * more than it freed; and again as soon as it frees more. */
#ifndef GLEANER_COLLECT_SAMPLING_H
#define GLEANER_COLLECT_SAMPLING_H

#include "base/bits.h"

/* All zero at first. */
struct sampling_history {
  unsigned leaking_cycle_count;
  size_t last_leaked_bytes;
};

/* Records the bytes that the program leaked and freed during the cycle that has just ended. */
void sampling_record_cycle(struct sampling_history *history, size_t leaked_bytes,
                           size_t freed_bytes);

/* Returns whether a sample will do, given the `freed_bytes` since the last cycle. */
bool sampling_is_allowed(const struct sampling_history *history, size_t freed_bytes);

#endif
