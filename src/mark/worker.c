#include "mark/worker.h"

#include "os/crew.h"
#include "os/fault.h"
#include "os/region.h"

static struct region workers = {.limit = CREW_LIMIT * sizeof(struct worker)};
static const struct marker_loops *loops;

struct scan_policy workers_policy;

bool workers_provide(unsigned count) {
  if (!loops) loops = fastest_loops();
  return region_reserve(&workers, count * sizeof(struct worker));
}

unsigned workers_get_count(void) { return (unsigned)(workers.mapped / sizeof(struct worker)); }

struct worker *worker_number(unsigned number) {
  return (struct worker *)workers.base + number;
}

/* Makes `lane` match the `count` values from `first`. */
static void set_encoding_lane(struct pointer_filter *filter, unsigned lane, uint64_t first,
                              uint64_t count) {
  filter->encoding_biases |= (uint64_t)(uint16_t)(INT16_MAX + 1 - first - count) << 16 * lane;
  filter->encoding_floors |= (uint64_t)(uint16_t)(INT16_MAX - count) << 16 * lane;
}

static NOINLINE struct pointer_filter filter_for_heap(bool decodes_pointers) {
  uintptr_t first = heap_map.base >> 32;
  uintptr_t last = (heap_map.base + max_size(heap_map.extent, 1) - 1) >> 32;
  struct pointer_filter filter = {
      .bias = {(int8_t)(INT8_MIN - (int)(first & 0xff)), (int8_t)(INT8_MIN - (int)(first >> 8))},
      .top = {(int8_t)(INT8_MIN + (int)min_size(last - first, UINT8_MAX)),
              (int8_t)(INT8_MIN + (int)((last >> 8) - (first >> 8)))},
      .fifth_mask = ~((uint64_t)decodes_pointers << ADDRESS_BITS)};
  set_encoding_lane(&filter, SCRAMBLED_LANE, cpu_scramble(0, cpu_scramble_guard()), 1);
  for (unsigned lane = SCRAMBLED_LANE + 1; lane < ENCODING_LANE_COUNT; lane++) {
    unsigned shift = lane + 1;
    set_encoding_lane(&filter, lane, first >> shift,
                      decodes_pointers ? (last >> shift) - (first >> shift) + 1 : 0);
  }
  return filter;
}

void worker_reset(struct worker *worker) {
  struct marker *marker = &worker->marker;
  worker->loops = loops;
  marker->top = marker->edges;
  marker->dense_run_end = excess(marker->dense_run_end, marker->scanned);
  marker->scanned = 0;
  bool decodes_pointers = workers_policy.decodes_pointers && !workers_policy.ignores_padding;
  if (marker->filter_extent != heap_map.extent || !marker->filter_extent ||
      marker->policy.decodes_pointers != decodes_pointers)
    marker->filter = filter_for_heap(decodes_pointers);
  marker->filter_extent = heap_map.extent;
  marker->policy = workers_policy;
  marker->policy.decodes_pointers = decodes_pointers;
}

void worker_scan_pages(struct worker *worker, struct range range,
                       void (*consume)(struct worker *, void *), void *context) {
  char *copy = worker->page + CACHE_LINE_BYTES;
  size_t overlap = 0;
  for (uintptr_t at = align_down(range.start, sizeof at), end; at < range.end; at = end) {
    end = min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, range.end);
    size_t size = end - at;
    if (!fault_copy(copy, (const void *)at, size)) {
      overlap = 0;
      continue;
    }
    memset(copy + size, 0, LANE_COUNT);
    worker->marker.source_offset = at - (uintptr_t)copy;
    worker->loops->scan(&worker->marker, copy - overlap, overlap + align_up(size, LANE_COUNT));
    worker->marker.source_offset = 0;
    worker->marker.scanned += size;
    overlap = OVERLAP;
    memmove(copy - OVERLAP, copy + size - OVERLAP, OVERLAP);
    consume(worker, context);
  }
}
