#include "os/access_probe.h"

#include <sys/mman.h>

#include "os/mappings.h"
#include "os/seccomp.h"

struct probe_list {
  struct access_probe *probes;
  size_t count;
};

static void advise_range(struct range range, int advice) {
  SYSCALL_IF_SAFE(madvise, range.start, range_size(range), advice);
}

static struct access_probe *find_probe(const struct probe_list *list, struct range range) {
  for (struct access_probe *probe = list->probes; probe < list->probes + list->count; probe++)
    if (probe->range.start == range.start && probe->range.end == range.end) return probe;
  return NULL;
}

static void record_initial_usage(const struct mapping *mapping, struct mapping_usage usage,
                                 void *list) {
  struct access_probe *probe = find_probe(list, mapping->range);
  if (probe) probe->initially_referenced_bytes = usage.referenced_bytes;
}

static void compare_usage(const struct mapping *mapping, struct mapping_usage usage, void *list) {
  struct access_probe *probe = find_probe(list, mapping->range);
  if (probe) probe->was_accessed = usage.referenced_bytes > probe->initially_referenced_bytes;
}

void access_probes_arm(struct access_probe *probes, size_t count) {
  for (struct access_probe *probe = probes; probe < probes + count; probe++) {
    probe->was_accessed = false;
    probe->initially_referenced_bytes = SIZE_MAX;
    advise_range(probe->range, MADV_DONTDUMP);
    advise_range(probe->range, MADV_COLD);
  }
  if (count) mappings_each_with_usage(record_initial_usage, &(struct probe_list){probes, count});
}

void access_probes_disarm(struct access_probe *probes, size_t count) {
  if (count) mappings_each_with_usage(compare_usage, &(struct probe_list){probes, count});
  for (size_t i = 0; i < count; i++) advise_range(probes[i].range, MADV_DODUMP);
}
