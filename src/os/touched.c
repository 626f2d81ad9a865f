#include "os/touched.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "os/residence.h"
#include "os/syscall.h"

/* PAGEMAP_SCAN, from Linux 6.7 (Documentation/admin-guide/mm/pagemap.rst). Older headers lack it.
 */
struct scan_region {
  uint64_t start, end, categories;
};
struct scan_request {
  uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
  uint64_t inverted, all_of, any_of, returned;
};
#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
enum { PAGE_OF_FILE = 1 << 2, PAGE_PRESENT = 1 << 3, PAGE_SWAPPED = 1 << 4, PAGE_ZERO = 1 << 5 };

/* The bits of a pagemap entry. */
#define ENTRY_OF_FILE (UINT64_C(1) << 61)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_PRESENT (UINT64_C(1) << 63)

enum { REGIONS_PER_SCAN = 128, ENTRIES_PER_READ = 1024, PAGES_PER_MINCORE = 8192 };

static long pagemap = -1;
static _Atomic bool lacks_scan;
static bool has_swap;

/* Joins neighbouring pages into runs. */
struct runs {
  range_visitor *visit;
  void *context;
  struct range open;
};

static void runs_finish(struct runs *runs) {
  if (!range_is_empty(runs->open)) runs->visit(runs->open, runs->context);
}

static void runs_add(struct runs *runs, uintptr_t start, uintptr_t end) {
  if (start != runs->open.end) {
    runs_finish(runs);
    runs->open.start = start;
  }
  runs->open.end = end;
}

/* Taken to be in use if the kernel will not say. */
static struct sysinfo swap_information(void) {
  struct sysinfo information = {.totalswap = 1};
  SYSCALL(sysinfo, &information);
  return information;
}

bool swap_is_in_use(void) {
  struct sysinfo information = swap_information();
  return information.freeswap != information.totalswap;
}

/* Some sandboxes offer a pagemap that says nothing. This very page of the stack must be in it. */
static bool pagemap_tells_the_truth(void) {
  uint64_t entry = 0;
  SYSCALL(pread64, pagemap, &entry, sizeof entry, (uintptr_t)&entry / PAGE_BYTES * sizeof entry);
  return entry & ENTRY_PRESENT && !(entry & ENTRY_OF_FILE);
}

void touched_open(void) {
  static bool is_trusted;
  pagemap = SYSCALL(openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
  if (pagemap >= 0 && !is_trusted) is_trusted = pagemap_tells_the_truth();
  if (!is_trusted) touched_close();
  if (pagemap < 0) has_swap = swap_information().totalswap != 0;
}

void touched_close(void) {
  if (pagemap >= 0) SYSCALL(close, pagemap);
  pagemap = -1;
}

bool touched_is_exact(void) { return pagemap >= 0; }

/* These two give the address up to which they could answer. */

static uintptr_t scan_pagemap(struct range range, struct runs *runs) {
  while (!range_is_empty(range)) {
    struct scan_region regions[REGIONS_PER_SCAN];
    struct scan_request request = {.size = sizeof request,
                                   .start = range.start,
                                   .end = range.end,
                                   .regions = (uintptr_t)regions,
                                   .region_count = REGIONS_PER_SCAN,
                                   .inverted = PAGE_OF_FILE | PAGE_ZERO,
                                   .all_of = PAGE_OF_FILE | PAGE_ZERO,
                                   .any_of = PAGE_PRESENT | PAGE_SWAPPED,
                                   .returned = PAGE_PRESENT};
    long count = SYSCALL(ioctl, pagemap, SCAN_PAGES, &request);
    if (count == -ENOTTY) lacks_scan = true;
    if (count < 0 || request.walk_end <= range.start) break;
    for (long i = 0; i < count; i++) runs_add(runs, regions[i].start, regions[i].end);
    range.start = request.walk_end;
  }
  return range.start;
}

static uintptr_t read_pagemap(struct range range, struct runs *runs) {
  while (!range_is_empty(range)) {
    uint64_t entries[ENTRIES_PER_READ] = {0};
    size_t wanted = min_size(range_size(range) / PAGE_BYTES, ENTRIES_PER_READ) * sizeof *entries;
    long got =
        SYSCALL(pread64, pagemap, entries, wanted, range.start / PAGE_BYTES * sizeof *entries);
    if (got <= 0) break;
    for (size_t i = 0; i < (size_t)got / sizeof *entries; i++, range.start += PAGE_BYTES)
      if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED) && !(entries[i] & ENTRY_OF_FILE))
        runs_add(runs, range.start, range.start + PAGE_BYTES);
  }
  return range.start;
}

void touched_each(struct range range, range_visitor *visit, void *context) {
  struct runs runs = {.visit = visit, .context = context};
  if (!lacks_scan) range.start = scan_pagemap(range, &runs);
  range.start = read_pagemap(range, &runs);
  if (!range_is_empty(range)) runs_add(&runs, range.start, range.end);
  runs_finish(&runs);
}

void resident_each(struct range range, range_visitor *visit, void *context) {
  struct runs runs = {.visit = visit, .context = context};
  uint8_t resident[min_size(range_size(range) / PAGE_BYTES + 1, PAGES_PER_MINCORE)];
  memset(resident, 0, sizeof resident);
  while (!range_is_empty(range)) {
    size_t count = min_size(range_size(range) / PAGE_BYTES, PAGES_PER_MINCORE);
    bool is_known = residence_can_be_asked() &&
                    SYSCALL(mincore, range.start, count * PAGE_BYTES, resident) == 0;
    for (size_t i = 0; i < count; i++, range.start += PAGE_BYTES)
      if (!is_known || resident[i] & 1) runs_add(&runs, range.start, range.start + PAGE_BYTES);
  }
  runs_finish(&runs);
}

void touched_each_for_certain(struct range range, range_visitor *visit, void *context) {
  if (touched_is_exact())
    touched_each(range, visit, context);
  else if (!has_swap)
    resident_each(range, visit, context);
  else
    visit(range, context);
}
