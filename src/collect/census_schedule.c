#include "collect/census_schedule.h"

#define MAX_ALLOWANCE (32 * MIB)
#define MIN_ALLOWANCE MIB

enum {
  /* Confirming a queue takes one and a half allowances, and metadata adds up to a third. */
  ALLOWANCE_DIVISOR = 3,
  WINDOWS_PER_ALLOWANCE = 4,
  /* A window is at least an eighth of what is pending, and after so many censuses a quarter. */
  MAX_FRUITLESS_COUNT = 6,
  /* With so many roots, one window is likely to be decisive. */
  MANY_ROOTS = 1024,
};

struct census_limits census_schedule_get_limits(size_t pending_bytes, size_t headroom) {
  size_t allowance = headroom / ALLOWANCE_DIVISOR + pending_bytes / ALLOWANCE_DIVISOR;
  return (struct census_limits){pending_bytes, headroom,
                                max_size(min_size(allowance, MAX_ALLOWANCE), MIN_ALLOWANCE),
                                headroom < pending_bytes / 2};
}

static size_t get_window_bytes(const struct census_schedule *schedule,
                               struct census_limits limits) {
  bool is_fruitless = schedule->fruitless_count >= MAX_FRUITLESS_COUNT;
  size_t window = schedule->base_bytes / (is_fruitless ? 4 : 8);
  if (!is_fruitless) window = min_size(window, limits.headroom / WINDOWS_PER_ALLOWANCE);
  return max_size(window, limits.allowance / WINDOWS_PER_ALLOWANCE);
}

/* Not all of a step of growth is garbage, so three quarters of a window will do. */
bool census_schedule_is_due(const struct census_schedule *schedule, struct census_limits limits) {
  if (schedule->has_many_roots && limits.pending_bytes < limits.allowance) return false;
  size_t growth = excess(limits.pending_bytes, schedule->base_bytes);
  return growth >= get_window_bytes(schedule, limits) / 4 * 3 ||
         (growth && limits.pending_bytes >= limits.allowance &&
          (!limits.headroom || schedule->base_bytes < limits.allowance));
}

void census_schedule_record_cycle(struct census_schedule *schedule, struct census_limits limits,
                                  struct census_result result, size_t newly_retained) {
  if (result.has_run) {
    schedule->base_bytes = limits.pending_bytes;
    schedule->has_many_roots = result.root_count >= MANY_ROOTS && !schedule->indirect_bytes;
    if (result.confirmed_count || result.has_progress)
      schedule->fruitless_count = 0;
    else if (limits.pending_bytes >= limits.allowance)
      schedule->fruitless_count++;
  }
  schedule->base_bytes = min_size(schedule->base_bytes, limits.pending_bytes);
  limits.pending_bytes += 2 * newly_retained;
  schedule->is_near = census_schedule_is_due(schedule, limits);
}

size_t census_schedule_get_step(const struct census_schedule *schedule,
                                struct census_limits limits) {
  size_t window = get_window_bytes(schedule, limits);
  if (limits.pending_bytes >= limits.allowance) return window;
  /* It ends just past the allowance. */
  return min_size(window, limits.allowance - limits.pending_bytes + window / 8);
}
