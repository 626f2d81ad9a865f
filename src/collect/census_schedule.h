/* When to take a census (collect/census.h). Pure arithmetic, in bytes.
 *
 * A census reads all live data and all retained blocks, so it follows the growth of the latter: a
 * program that leaks little has none, and one that hides a growing set has few. */
#ifndef GLEANER_COLLECT_CENSUS_SCHEDULE_H
#define GLEANER_COLLECT_CENSUS_SCHEDULE_H

#include "base/bits.h"

struct census_limits {
  size_t pending_bytes; /* Retained, and not because of a veto. */
  size_t headroom;
  size_t allowance; /* No site is confirmed until suspected sites hold this much. */
  bool is_urgent;   /* Memory is about to run out. */
};

struct census_result {
  bool has_run;
  size_t confirmed_count; /* Sites that it confirmed. */
  size_t root_count;      /* Of the site with the most, among those still open. */
  bool has_progress;      /* A site is gathering evidence, or a queue is about to be cut. */
};

/* All zero at first. */
struct census_schedule {
  size_t base_bytes;        /* Pending after the last census, or less since. */
  size_t indirect_bytes;    /* As in struct retention_outcome, at the last collection. */
  unsigned fruitless_count; /* Censuses in a row, past the allowance, without progress. */
  bool has_many_roots;
  bool is_near; /* The next collection may take a census, and so must be a full one. */
};

/* `headroom` is how much more the heap can have in use. */
struct census_limits census_schedule_get_limits(size_t pending_bytes, size_t headroom);

bool census_schedule_is_due(const struct census_schedule *schedule, struct census_limits limits);

/* Call after each collection. `limits` and `newly_retained` are as that collection left them. */
void census_schedule_record_cycle(struct census_schedule *schedule, struct census_limits limits,
                                  struct census_result result, size_t newly_retained);

/* Returns how much the heap should grow before the next collection, if all of that is retained. */
size_t census_schedule_get_step(const struct census_schedule *schedule,
                                struct census_limits limits);

#endif
