#include "heap/site_tags.h"

#include "heap/side.h"
#include "heap/unit.h"
#include "os/region.h"

uintptr_t site_tags_origin;

static struct region tags = {.limit = HEAP_LIMIT_BYTES / 8 * sizeof(site_id)};

static bool reserve_tags(void) {
  return region_reserve(&tags, range_size(side_get_range()) * sizeof(site_id));
}

bool site_tags_enable(void) {
  if (range_is_empty(side_get_range()) || !reserve_tags()) return false;
  __atomic_store_n(&site_tags_origin,
                   (uintptr_t)tags.base - side_get_range().start * sizeof(site_id),
                   __ATOMIC_RELEASE);
  return true;
}

bool site_tags_cover_states(void) { return !site_tags_are_enabled() || reserve_tags(); }
