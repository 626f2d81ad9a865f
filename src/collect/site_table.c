#include "collect/site_table.h"

#include "os/region.h"
#include "sites/site_ids.h"

struct site_table *site_table;

static struct region memory = {.limit = sizeof(struct site_table) +
                                        SITE_ID_COUNT * sizeof(struct site_record)};

bool site_table_prepare(void) {
  size_t count = max_size(site_ids_get_count(), 1);
  size_t bytes = sizeof(struct site_table) + count * sizeof(struct site_record);
  if (!region_reserve(&memory, bytes)) return false;
  memory.used = bytes;
  site_table = (struct site_table *)memory.base;
  site_table->record_count = count;
  return true;
}

struct range site_table_get_range(void) {
  return range_of(memory.base, memory.used);
}

void site_table_veto(site_id site, enum site_status status) {
  if (!site_table_is_vetoed(site))
    __atomic_store_n(&site_table_get_record(site)->status, status, __ATOMIC_RELAXED);
}
