#include "collect/sampling.h"

enum { MIN_LEAKING_CYCLE_COUNT = 4, LEAKED_PER_FREED = 32 };

void sampling_record_cycle(struct sampling_history *history, size_t leaked_bytes,
                           size_t freed_bytes) {
  if (freed_bytes > leaked_bytes / LEAKED_PER_FREED)
    history->leaking_cycle_count = 0;
  else if (leaked_bytes && history->leaking_cycle_count < MIN_LEAKING_CYCLE_COUNT)
    history->leaking_cycle_count++;
  history->last_leaked_bytes = leaked_bytes;
}

bool sampling_is_allowed(const struct sampling_history *history, size_t freed_bytes) {
  return history->leaking_cycle_count == MIN_LEAKING_CYCLE_COUNT &&
         freed_bytes <= history->last_leaked_bytes / LEAKED_PER_FREED;
}
