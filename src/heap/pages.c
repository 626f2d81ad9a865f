#include "heap/pages.h"

#include <string.h>

#include "base/check.h"
#include "heap/bitmap.h"
#include "heap/zeroing.h"
#include "os/cpu.h"
#include "os/memory.h"

#define HUGE_PAGE_UNITS (HUGE_PAGE_BYTES / UNIT_BYTES)

/* Idle memory that is always kept, beside an eighth of what is taken: room for the rest of a huge
 * page, and for small programs to make no system calls. */
#define IDLE_FLOOR (4 * MIB)

/* The most that a program can earn on top by taking back what was purged, beside as much as it has
 * taken. glibc's own threshold for trimming rises to the same. */
#define CHURN_CEILING (64 * MIB)

/* In a smaller heap, the unused part of a huge page would show. */
#define HUGE_PAGES_FROM (4 * MIB)

/* The kernel refuses to fork a process with a mapping larger than all memory, even an empty one. So
 * an empty stretch of this length is unmapped. */
#define UNMAP_FROM (64 * MIB)

/* Longer runs are zeroed by purging, so that pages_lock is not held for long. */
#define MAX_MEMSET_BYTES (4 * MIB)

struct lock pages_lock;

/* Idle units are both free and mapped. A unit that is neither free nor mapped is not ours. */
static struct bitmap free_units = BITMAP_INITIALISER;
static struct bitmap idle_units = BITMAP_INITIALISER;
static struct bitmap mapped_units = BITMAP_INITIALISER;

/* Units that have held small garbage blocks, and have not been zeroed or purged since. */
static struct bitmap garbage_units = BITMAP_INITIALISER;

static size_t taken_units;
static size_t expected_reuse;
static size_t purged_bytes; /* Given back, and not yet made up for by fresh memory. */
static size_t churn_bytes;

size_t pages_taken_bytes(void) {
  return __atomic_load_n(&taken_units, __ATOMIC_RELAXED) * UNIT_BYTES;
}

size_t pages_idle_bytes(void) {
  return __atomic_load_n(&idle_units.members, __ATOMIC_RELAXED) * UNIT_BYTES;
}

static bool all_in(const struct bitmap *bitmap, size_t first, size_t count) {
  return first + count <= bitmap->length &&
         bitmap_next(bitmap, first, first + count, false) == first + count;
}

static void unmap_free_run(size_t first, size_t count) {
  if (!memory_unmap(unit_range(first, count))) return;
  bitmap_remove(&mapped_units, first, count);
  bitmap_remove(&idle_units, first, count);
  bitmap_remove(&garbage_units, first, count);
}

static void unmap_all_free(void) {
  size_t length = free_units.length;
  for (size_t at = 0; (at = bitmap_next(&free_units, at, length, true)) < length;) {
    size_t run_end = bitmap_next(&free_units, at, length, false);
    /* Holes are left alone: the program may have mapped something there. */
    while ((at = bitmap_next(&mapped_units, at, run_end, true)) < run_end) {
      size_t end = bitmap_next(&mapped_units, at, run_end, false);
      unmap_free_run(at, end - at);
      at = end;
    }
  }
}

/* `unit` has just been purged, and none above it is idle. */
static void unmap_if_in_long_stretch(size_t unit) {
  size_t first =
      max_size(bitmap_previous(&free_units, unit, false), bitmap_previous(&idle_units, unit, true));
  size_t end = bitmap_next(&free_units, unit, free_units.length, false);
  if ((end - first) * UNIT_BYTES < UNMAP_FROM) return;
  first = max_size(first, bitmap_previous(&mapped_units, unit, false));
  unmap_free_run(first, bitmap_next(&mapped_units, unit, end, false) - first);
}

/* From the top, because the lowest units are used first. */
static void purge_down_to(size_t idle_bytes) {
  bool unmap = memory_address_space_is_limited();
  size_t end = idle_units.length;
  while (pages_idle_bytes() > idle_bytes && (end = bitmap_previous(&idle_units, end, true))) {
    size_t wanted = align_up(pages_idle_bytes() - idle_bytes, UNIT_BYTES) / UNIT_BYTES;
    size_t first = max_size(bitmap_previous(&idle_units, end, false),
                            align_down(excess(end, wanted), HUGE_PAGE_UNITS));
    if (unmap || !memory_purge(unit_range(first, end - first))) {
      unmap_free_run(first, end - first);
    } else {
      bitmap_remove(&idle_units, first, end - first);
      bitmap_remove(&garbage_units, first, end - first);
      unmap_if_in_long_stretch(first);
    }
    purged_bytes += (end - first) * UNIT_BYTES;
    end = first;
  }
}

static void purge_surplus(void) {
  size_t earned = min_size(churn_bytes, CHURN_CEILING + pages_taken_bytes());
  size_t spare = IDLE_FLOOR + pages_taken_bytes() / 8 + earned;
  if (pages_idle_bytes() > expected_reuse + spare) purge_down_to(expected_reuse + spare / 2);
}

static bool cover(size_t length) {
  return bitmap_cover(&free_units, length) && bitmap_cover(&idle_units, length) &&
         bitmap_cover(&mapped_units, length) && bitmap_cover(&garbage_units, length) &&
         units_cover(length);
}

/* Maps from `first` to at least `end`, beyond the present extent. Memory comes before the tables,
 * so that an absurd request costs nothing. */
static enum map_result extend(size_t first, size_t end) {
  end = align_up(end, HUGE_PAGE_UNITS);
  if (end > HEAP_LIMIT_UNITS) return MAP_NO_MEMORY;
  enum map_result result = memory_map(unit_range(first, end - first));
  if (result != MAP_DONE) return result;
  if (!cover(end)) {
    memory_unmap(unit_range(first, end - first));
    return MAP_NO_MEMORY;
  }
  bitmap_add(&mapped_units, first, end - first);
  zeroing_earn_credit((end - first) * UNIT_BYTES);
  first = max_size(first, 1);
  bitmap_add(&free_units, first, end - first);
  return MAP_DONE;
}

/* Makes the heap end in a free run that fits. */
static bool grow(size_t count, size_t alignment) {
  units_place();
  size_t edge = unit_count();
  size_t tail = max_size(bitmap_previous(&free_units, edge, false), 1);
  for (size_t leap = HUGE_PAGE_UNITS;; leap *= 2) {
    size_t first = unit_number(align_up(unit_address(tail), alignment));
    enum map_result result = extend(edge, max_size(first + count, edge + 1));
    if (result != MAP_OCCUPIED) return result == MAP_DONE;
    edge += leap;
    tail = edge;
  }
}

/* Maps the holes in a free run, the last as far as the end of its huge page. One that the program
 * has filled is given up. */
static enum map_result fill_holes(size_t first, size_t count) {
  size_t end = first + count;
  size_t reach = min_size(align_up(end, HUGE_PAGE_UNITS), free_units.length);
  reach = bitmap_next(&free_units, end, reach, false);
  for (size_t at = first; (at = bitmap_next(&mapped_units, at, end, false)) < end;) {
    size_t length = bitmap_next(&mapped_units, at, reach, true) - at;
    enum map_result result = memory_map(unit_range(at, length));
    if (result == MAP_OCCUPIED) bitmap_remove(&free_units, at, length);
    if (result != MAP_DONE) return result;
    bitmap_add(&mapped_units, at, length);
  }
  return MAP_DONE;
}

/* Needing fresh memory after a purge shows that the purge was wasted. */
static void note_fresh(size_t bytes) {
  size_t taken_back = min_size(bytes, purged_bytes);
  purged_bytes -= taken_back;
  churn_bytes = min_size(churn_bytes + taken_back, CHURN_CEILING + pages_taken_bytes());
}

static void zero_run(struct range run) {
  if (range_size(run) <= MAX_MEMSET_BYTES || !memory_purge(run))
    memset((void *)run.start, 0, range_size(run));
}

void pages_zero_garbage(size_t first, size_t count) {
  size_t end = first + count;
  for (size_t at = first; (at = bitmap_next(&garbage_units, at, end, true)) < end;) {
    size_t length = bitmap_next(&garbage_units, at, end, false) - at;
    zero_run(unit_range(at, length));
    bitmap_remove(&garbage_units, at, length);
  }
}

static void zero_stale_pointers(size_t first, size_t count) {
  pages_zero_garbage(first, count);
  size_t end = first + count;
  for (size_t at = first;
       zeroing_has_credit() && (at = bitmap_next(&idle_units, at, end, true)) < end;) {
    struct range used = unit_range(at, bitmap_next(&idle_units, at, end, false) - at);
    if (zeroing_is_needed(used)) zero_run(used);
    at = unit_number(used.end);
  }
}

/* Gives whether the units were all untouched. */
static bool take(size_t first, size_t count) {
  bitmap_remove(&free_units, first, count);
  size_t fresh = (count - bitmap_remove(&idle_units, first, count)) * UNIT_BYTES;
  note_fresh(fresh);
  expected_reuse = excess(expected_reuse, count * UNIT_BYTES);
  taken_units += count;
  return fresh == count * UNIT_BYTES;
}

static size_t find_or_grow(size_t count, size_t alignment) {
  for (;;) {
    size_t first = bitmap_find_run(&free_units, count, alignment);
    if (first == BITMAP_NO_RUN) {
      if (!grow(count, alignment)) return BITMAP_NO_RUN;
      continue;
    }
    enum map_result result = fill_holes(first, count);
    if (result != MAP_OCCUPIED) return result == MAP_DONE ? first : BITMAP_NO_RUN;
  }
}

/* If a run begins an untouched huge page, makes all of that page idle memory. */
static void populate_if_huge(size_t first) {
  size_t end = first + HUGE_PAGE_UNITS;
  if (first % HUGE_PAGE_UNITS == 0 && all_in(&free_units, first, HUGE_PAGE_UNITS) &&
      all_in(&mapped_units, first, HUGE_PAGE_UNITS) &&
      bitmap_next(&idle_units, first, end, true) == end &&
      memory_populate_huge(unit_address(first))) {
    bitmap_add(&idle_units, first, HUGE_PAGE_UNITS);
    note_fresh(HUGE_PAGE_BYTES);
  }
}

static size_t find(size_t count, size_t alignment, bool dense) {
  size_t first = bitmap_find_run(&idle_units, count, alignment);
  if (first != BITMAP_NO_RUN) return first;
  first = find_or_grow(count, alignment);
  if (first == BITMAP_NO_RUN && memory_address_space_is_limited()) {
    unmap_all_free();
    first = find_or_grow(count, alignment);
  }
  if (first == BITMAP_NO_RUN) return first;
  size_t boundary = align_up(first, HUGE_PAGE_UNITS);
  if (dense && boundary < first + count && boundary * UNIT_BYTES >= HUGE_PAGES_FROM)
    populate_if_huge(boundary);
  return first;
}

/* Takes such units of the run out of use for good; true if there were any. */
static bool retire_attractive_units(size_t first, size_t count) {
  size_t retired = 0;
  for (size_t unit = first; unit < first + count; unit++) {
    if (!unit_attracts_false_pointers(unit)) continue;
    retired += bitmap_remove(&free_units, unit, 1);
    bitmap_remove(&idle_units, unit, 1);
  }
  return retired;
}

struct run pages_take(size_t count, size_t alignment, bool dense) {
  CHECK(lock_is_held(&pages_lock));
  for (;;) {
    size_t first = find(count, alignment, dense);
    if (first == BITMAP_NO_RUN) return (struct run){0};
    if (!dense) zero_stale_pointers(first, count);
    if (!dense || !retire_attractive_units(first, count))
      return (struct run){first, take(first, count)};
  }
}

bool pages_have_idle_run(size_t count) {
  return bitmap_find_run(&idle_units, count, UNIT_BYTES) != BITMAP_NO_RUN;
}

bool pages_take_at(size_t first, size_t count) {
  CHECK(lock_is_held(&pages_lock));
  size_t edge = unit_count();
  if (first + count > edge && all_in(&free_units, first, edge - first)) extend(edge, first + count);
  if (!all_in(&free_units, first, count) || fill_holes(first, count) != MAP_DONE) return false;
  zero_stale_pointers(first, count);
  take(first, count);
  return true;
}

void pages_give(size_t first, size_t count, enum run_condition condition) {
  CHECK(lock_is_held(&pages_lock));
  taken_units -= count;
  /* Memory that cannot be made ordinary again is never used again. */
  if (condition == RUN_ALTERED && !memory_replace(unit_range(first, count))) return;
  CHECK(bitmap_add(&free_units, first, count) == count);
  if (condition == RUN_UNMAPPED) bitmap_remove(&mapped_units, first, count);
  if (condition == RUN_USED)
    bitmap_add(&idle_units, first, count);
  else
    bitmap_remove(&garbage_units, first, count);
  purge_surplus();
}

void pages_record_garbage(size_t first, size_t count) {
  CHECK(lock_is_held(&pages_lock));
  bitmap_add(&garbage_units, first, count);
}

void pages_expect_reuse(size_t bytes) {
  CHECK(lock_is_held(&pages_lock));
  expected_reuse = bytes;
  purge_surplus();
}

bool pages_trim(void) {
  CHECK(lock_is_held(&pages_lock));
  size_t before = pages_idle_bytes();
  purge_down_to(0);
  expected_reuse = purged_bytes = churn_bytes = 0;
  return pages_idle_bytes() < before;
}

struct range pages_first_mapped_within(struct range within) {
  struct range covered = range_intersection(within, unit_range(0, unit_count()));
  if (range_is_empty(covered)) return covered;
  size_t end = unit_number(covered.end - 1) + 1;
  size_t first = bitmap_next(&mapped_units, unit_number(covered.start), end, true);
  size_t count = bitmap_next(&mapped_units, first, end, false) - first;
  return range_intersection(unit_range(first, count), within);
}
