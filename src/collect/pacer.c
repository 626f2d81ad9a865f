#include "collect/pacer.h"

/* Below this, the fixed cost of a pause would show. */
#define LEAST_ALLOWANCE (4 * MIB)
#define LEAST_BACK_OFF (32 * MIB)

/* However full a control group is, collecting more often than this would only stall the program. */
#define LEAST_GROWTH (256 * KIB)

enum { THROTTLE_NS_PER_BYTE = 8 };

static size_t compute_growth(const struct cycle_figures *cycle, size_t undecided) {
  /* A program that frees is used to a tight heap. */
  if (cycle->released > cycle->newly_dead) return max_size(LEAST_ALLOWANCE, cycle->scanned / 4);
  /* Garbage may come to about as much as must be scanned to find it. */
  size_t allowance = max_size(LEAST_ALLOWANCE, cycle->scanned / 16 * 15 + LEAST_ALLOWANCE / 2);
  /* A small heap goes on using the memory that confirming its leak took, and is marked less often.
   */
  allowance += excess(cycle->confirmation_bytes / 4 * 3, cycle->scanned / 4);
  bool is_fruitless = cycle->newly_dead < cycle->grown / 16;
  if (is_fruitless && cycle->freed >= cycle->grown / 2)
    return max_size(LEAST_BACK_OFF, 2 * cycle->scanned);
  /* Under full probation, the allowance holds the garbage of two cycles. */
  bool is_shared = !is_fruitless && cycle->on_probation > cycle->newly_dead / 2;
  size_t most = is_shared ? allowance / 2 : allowance;
  size_t left = excess(allowance, cycle->on_probation + cycle->floating + undecided);
  return min_size(max_size(left, allowance / 8), most);
}

size_t pacer_growth_after(const struct cycle_figures *cycle) {
  /* Until a census decides, the garbage that is piling up uses the allowance. */
  if (cycle->newly_retained > cycle->grown / 8)
    return max_size(compute_growth(cycle, cycle->undecided), cycle->census_step);
  return max_size(compute_growth(cycle, 0), cycle->retention_scanned / 2);
}

/* What is allocated during one marking lengthens the next. Many short waits limit that without a
 * long stall. */
uint64_t pacer_get_twin_timeout_ns(size_t first_in_use, size_t live, size_t in_use, size_t step) {
  size_t growth = excess(in_use, first_in_use);
  if (growth >= first_in_use + 2 * LEAST_BACK_OFF) return UINT64_MAX;
  return growth + step < live / 8 + LEAST_ALLOWANCE ? 0 : step * THROTTLE_NS_PER_BYTE;
}

size_t pacer_growth_after_failure(size_t in_use) { return max_size(LEAST_ALLOWANCE, in_use / 4); }

/* A third, so that two cycles, which probation needs, still fit. */
size_t pacer_fit(size_t growth, size_t headroom) {
  return min_size(growth, max_size(headroom / 3, LEAST_GROWTH));
}

size_t pacer_headroom(size_t *full_at, size_t in_use, size_t reported) {
  *full_at = reported / 3 > LEAST_GROWTH ? SIZE_MAX : min_size(*full_at, in_use);
  return max_size(reported, excess(in_use, *full_at));
}
