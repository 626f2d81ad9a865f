#include "os/region.h"

#include <stdatomic.h>

#include "os/cpu.h"
#include "os/memory.h"

/* Below the heap, position-independent executables and the kernel's own choices for mmap. */
#define ZONE_START ((uintptr_t)0x3c << 40)
#define ZONE_RANDOM_BYTES ((size_t)1 << 42)

/* Small regions grow by this much, large ones by an eighth, to keep mmap calls rare. */
#define GROWTH_STEP (64 * KIB)

/* Free of locks, so that no fork or thread stop can catch them held. */
static _Atomic uintptr_t next_address;
static struct region *_Atomic all_regions;

static void place(struct region *region) {
  uintptr_t unset = 0;
  if (!next_address) {
    uintptr_t first = ZONE_START + align_down(memory_random() % ZONE_RANDOM_BYTES, HUGE_PAGE_BYTES);
    atomic_compare_exchange_strong(&next_address, &unset, first);
  }
  /* The extra page keeps the kernel from merging one region with the next. */
  size_t extent = align_up(region->limit + PAGE_BYTES, HUGE_PAGE_BYTES);
  region->base = (char *)atomic_fetch_add(&next_address, extent);
  region->next = all_regions;
  while (!atomic_compare_exchange_weak(&all_regions, &region->next, region)) continue;
}

bool region_reserve(struct region *region, size_t bytes) {
  if (bytes <= region->mapped) return true;
  if (bytes > region->limit) return false;
  if (!region->base) place(region);
  size_t wanted = align_up(max_size(bytes, region->mapped + region->mapped / 8), GROWTH_STEP);
  wanted = min_size(wanted, align_up(region->limit, PAGE_BYTES));
  if (memory_map(range_of(region->base + region->mapped, wanted - region->mapped)) != MAP_DONE)
    return false;
  region->mapped = wanted;
  return true;
}

void *region_append(struct region *region, size_t bytes) {
  if (!region_reserve(region, region->used + bytes)) return NULL;
  region->used += bytes;
  return region->base + region->used - bytes;
}

void region_reset(struct region *region, size_t keep) {
  keep = align_up(keep, PAGE_BYTES);
  if (region->used > keep) memory_purge(range_of(region->base + keep, region->mapped - keep));
  region->used = 0;
}

struct range region_first_within(struct range within) {
  struct range first = {0, 0};
  if (within.end <= ZONE_START || within.start >= next_address) return first;
  for (const struct region *region = all_regions; region; region = region->next) {
    struct range part = range_intersection(range_of(region->base, region->mapped), within);
    if (!range_is_empty(part) && (range_is_empty(first) || part.start < first.start)) first = part;
  }
  return first;
}
