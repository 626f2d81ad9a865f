#include "mark/mark.h"

#include "heap/block.h"
#include "mark/ambiguous.h"
#include "mark/deferred.h"
#include "mark/pool.h"
#include "mark/worker.h"
#include "os/crew.h"
#include "os/fault.h"
#include "os/touched.h"

/* Edges that a marker follows before it looks whether others need work. */
enum { TRACE_QUOTA = 2048 };

/* Starting and joining a thread can cost as much as scanning this, so small heaps are marked alone.
 */
#define BYTES_PER_HELPER MIB

/* Asking the kernel which pages of a large block were touched counts as scanning this much. Else a
 * heap of sparse blocks would seem free to mark, and be collected over and over as it grows. */
#define LEAST_PER_LARGE_PART (32 * KIB)

static unsigned allowed;
static size_t scanned_last_time;
static size_t total_scanned; /* Since mark_defer_ambiguous_references. */

static bool deserves_helper(const struct marker *marker, bool can_spare) {
  return crew_size() < allowed &&
         max_size(marker->scanned, scanned_last_time) >= crew_size() * BYTES_PER_HELPER &&
         (can_spare || pool_has_work());
}

static void share(struct worker *worker) {
  struct marker *marker = &worker->marker;
  bool can_spare = marker->top - marker->edges >= 2;
  if (worker == worker_number(0) && deserves_helper(marker, can_spare) &&
      !(workers_provide(crew_size() + 1) && crew_grow()))
    allowed = 0;
  if (can_spare && pool_is_starved()) pool_donate(marker);
}

/* A full stack turns its older part into grey blocks. */
static void make_room(struct marker *marker) {
  enum { KEPT = EDGE_CAPACITY / 2 };
  if (marker->top < marker->edges + EDGE_CAPACITY) return;
  const uintptr_t *kept = marker->top - KEPT;
  for (const uintptr_t *edge = marker->edges; edge < kept; edge++) {
    deferred_add_or_shade(marker, *edge);
    deferred_add_adjacent(marker, *edge);
  }
  memcpy(marker->edges, kept, KEPT * sizeof *kept);
  marker->top = marker->edges + KEPT;
}

static void drain(struct worker *worker, void *unused) {
  (void)unused;
  for (share(worker); worker->marker.top > worker->marker.edges; share(worker)) {
    make_room(&worker->marker);
    worker->loops->trace(&worker->marker, TRACE_QUOTA);
  }
}

static void mark_range(struct worker *worker, struct range range) {
  worker_scan_pages(worker, range, drain, NULL);
}

static void defer_edges(struct worker *worker, void *unused) {
  (void)unused;
  struct marker *marker = &worker->marker;
  for (const uintptr_t *edge = marker->edges; edge < marker->top; edge++) {
    deferred_add(marker, reference_create(*edge, 0, REFERENCE_UNLIMITED));
    deferred_add_adjacent(marker, *edge);
  }
  marker->top = marker->edges;
}

/* Keeps, of the edges from `first` up, those that lead out of `range`. */
static void drop_edges_into(struct marker *marker, uintptr_t *first, struct range range) {
  uintptr_t *kept = first;
  for (const uintptr_t *edge = first, *end = marker->top; edge < end; edge++) {
    uintptr_t value = *edge;
    *kept = value;
    kept += value - range.start >= range.end - range.start;
  }
  marker->top = kept;
}

/* For memory that the program has not remapped. With the world stopped, a page of it that can be
 * read stays so. */
static void mark_in_place(struct worker *worker, struct range range) {
  struct marker *marker = &worker->marker;
  size_t overlap = 0;
  for (uintptr_t at = align_down(range.start, LANE_COUNT), end; at < range.end; at = end) {
    end = min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, range.end);
    bool is_readable = fault_probe((const void *)at);
    if (is_readable) {
      worker->loops->scan(marker, (const char *)at - overlap, end - at + overlap);
      marker->scanned += end - at;
    }
    overlap = is_readable ? OVERLAP : 0;
    if (marker->top - marker->edges >= TRACE_QUOTA) drain(worker, NULL);
  }
}

struct large_part {
  struct worker *worker;
  struct range range;
};

static void mark_touched(struct range touched, void *context) {
  const struct large_part *part = context;
  mark_in_place(part->worker, range_intersection(touched, part->range));
}

static void mark_large_part(struct worker *worker, const struct span *span, struct range range) {
  size_t least = worker->marker.scanned + LEAST_PER_LARGE_PART;
  if (span->is_irregular)
    mark_range(worker, range);
  else
    touched_each_for_certain((struct range){align_down(range.start, PAGE_BYTES), range.end},
                             mark_touched, &(struct large_part){worker, range});
  worker->marker.scanned = max_size(worker->marker.scanned, least);
}

/* Other markers may be colouring the neighbours, so each state gets a store of its own, unless the
 * whole group is grey. */
static void blacken_group(uint8_t *states, uint64_t grey) {
  if (grey == UINT64_MAX)
    for (size_t at = 0; at < STATE_GROUP; at += LANE_COUNT)
      lanes_store(states + at, lanes_load(states + at) & (int8_t)~STATE_UNSCANNED);
  else
    for (; grey; grey &= grey - 1)
      state_store(&states[lowest_bit(grey)],
                  state_load(&states[lowest_bit(grey)]) & ~(unsigned)STATE_UNSCANNED);
}

static void mark_small_blocks(struct worker *worker, const struct span *span, size_t group,
                              uint64_t blocks) {
  struct marker *marker = &worker->marker;
  uintptr_t *first = marker->top;
  worker->loops->scan_group(marker, span, group, blocks);
  /* An address at the very end of the span may refer to the first block of the next one. */
  if (span->is_presumed)
    drop_edges_into(marker, first,
                    (struct range){span->start, span_range(span).end - ADJACENT_BYTES});
  if (marker->top - marker->edges >= TRACE_QUOTA) drain(worker, NULL);
}

static void mark_grey_blocks(struct worker *worker, struct span *span) {
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    uint64_t grey = states_matching(span->states + group, STATE_UNSCANNED, STATE_UNSCANNED);
    if (!grey) continue;
    blacken_group(span->states + group, grey);
    if (span->block_size <= INLINE_BLOCK_LIMIT) {
      mark_small_blocks(worker, span, group, grey);
      continue;
    }
    while (grey)
      (span->is_irregular ? mark_range
                          : mark_in_place)(worker, span_blocks(span, group, take_bit_run(&grey)));
  }
}

static void work_until_done(unsigned member, void *scanned) {
  struct worker *worker = worker_number(member);
  worker_reset(worker);
  pool_join();
  for (struct work work; pool_take(&worker->marker, &work); drain(worker, NULL)) {
    if (work.kind == SCAN_ROOT) mark_range(worker, work.range);
    if (work.kind == SCAN_AMBIGUOUS_ROOT)
      worker_scan_pages(worker, work.range, workers_policy.defers_ambiguous ? defer_edges : drain,
                        NULL);
    if (work.kind == SCAN_LARGE_PART) mark_large_part(worker, work.span, work.range);
    if (work.kind == SCAN_GREY_BLOCKS) mark_grey_blocks(worker, work.span);
  }
  *(_Atomic size_t *)scanned += worker->marker.scanned;
}

bool mark_prepare(void) { return workers_provide(1); }

void mark_ignore_padding(bool ignores) { workers_policy.ignores_padding = ignores; }

void mark_decode_pointers(bool decodes) { workers_policy.decodes_pointers = decodes; }

void mark_presume(struct span *span, enum block_state state) {
  pool_shade_all(span, (uint8_t)state);
  span->is_presumed = true;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    if (states_matching(span->states + group, STATE_REACHED | BLOCK_LIVE, BLOCK_LIVE))
      span->is_presumed = false;
}

static size_t run_markers(const struct root *roots, size_t count, unsigned markers) {
  /* The loops need the first entry of the table. */
  if (!unit_count()) return 0;
  allowed = (unsigned)min_size(markers, CREW_LIMIT);
  pool_begin(roots, count);
  for (struct span *span = NULL; (span = span_after(span));)
    if (span->has_kept) pool_shade_all(span, BLOCK_KEPT);
  _Atomic size_t scanned = 0;
  crew_run(work_until_done, (void *)&scanned);
  return scanned;
}

size_t mark_from(const struct root *roots, size_t count, unsigned markers) {
  size_t scanned = run_markers(roots, count, markers);
  if (count) scanned_last_time = scanned;
  total_scanned += scanned;
  return scanned;
}

void mark_defer_ambiguous_references(void) {
  workers_policy.defers_ambiguous = true;
  total_scanned = 0;
}

size_t mark_ambiguous_references(struct queue_history *history, bool is_partial) {
  struct ambiguous_trace trace = {total_scanned, is_partial, history, 0};
  if (!ambiguous_trace(&trace)) deferred_shade_all();
  deferred_clear();
  workers_policy.defers_ambiguous = false;
  return trace.retained_bytes + (pool_has_work() ? run_markers(NULL, 0, 1) : 0);
}

size_t mark_from_block(uintptr_t address) {
  struct worker *worker = worker_number(0);
  allowed = 0;
  worker_reset(worker);
  *worker->marker.top++ = address;
  drain(worker, NULL);
  _Atomic size_t scanned = worker->marker.scanned;
  if (!pool_has_work()) return scanned;
  pool_begin(NULL, 0);
  work_until_done(0, (void *)&scanned);
  return scanned;
}
