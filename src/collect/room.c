#include "collect/room.h"

#include <sys/single_threaded.h>

#include "collect/pacer.h"
#include "heap/budget.h"
#include "os/clock.h"
#include "os/limits.h"
#include "os/memory.h"
#include "os/task.h"

static uint64_t surveyed_at;

/* The most that the heap could have had in use at the survey. */
static size_t capacity = SIZE_MAX;

static void read_limits(void *unused) {
  (void)unused;
  if (!surveyed_at) memory_read_huge_page_policy();
  size_t headroom = cgroup_headroom("");
  capacity = headroom == SIZE_MAX ? SIZE_MAX : budget_in_use() + headroom;
}

void room_survey(void) {
  uint64_t now = clock_now_ns();
  if (surveyed_at && now - surveyed_at < NS_PER_SECOND) return;
  /* Another thread could notice a descriptor of ours, or close it. */
  if (__libc_single_threaded)
    read_limits(NULL);
  else if (!task_run_with_private_files(read_limits, NULL))
    return;
  surveyed_at = now;
}

size_t room_get_headroom(void) {
  static size_t full_at = SIZE_MAX;
  size_t in_use = budget_in_use();
  return pacer_headroom(&full_at, in_use, excess(capacity, in_use));
}

size_t room_allow_growth(size_t growth) {
  size_t in_use = budget_in_use();
  growth = pacer_fit(growth, room_get_headroom());
  heap_budget.limit = in_use + growth;
  heap_budget.ceiling = max_size(capacity, in_use + 2 * growth);
  return growth;
}

bool room_fits_copy(void) { return capacity / 3 > budget_in_use(); }

void room_allow_anything(void) { heap_budget.limit = heap_budget.ceiling = SIZE_MAX; }
