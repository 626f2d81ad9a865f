#include "heap/span.h"

#include "heap/side.h"
#include "heap/site_tags.h"
#include "os/crew.h"
#include "os/region.h"

/* Larger blocks are often buffers or stacks of which only a part is ever touched. */
#define DENSE_BLOCK_LIMIT (16 * KIB)

struct region span_descriptors = {.limit = HEAP_LIMIT_UNITS * sizeof(struct span)};
static bool keeps_notes;
static uint64_t spans_made;

static struct span *descriptor(size_t unit) { return (struct span *)span_descriptors.base + unit; }

void spans_keep_notes(void) { keeps_notes = true; }
bool spans_have_notes(void) { return keeps_notes; }

static void enter_in_table(const struct span *span, size_t from_unit) {
  bool is_large = span->size_class == LARGE_CLASS;
  units_assign(unit_number(span->start) + from_unit, span->units - from_unit,
               (struct unit){.states = span->states,
                             .start = span->start,
                             .reciprocal = is_large ? 0 : UINT64_MAX / span->block_size + 1,
                             .block_size = is_large ? UINT32_MAX : (uint32_t)span->block_size,
                             .size_class = span->size_class});
}

static void give_side_pieces(const struct span *span) {
  side_give(span->states, span_state_count(span));
  side_give(span->checksums, span_checksum_bytes(span));
}

struct span *span_create(unsigned size_class, size_t units, size_t alignment, bool *is_zero) {
  size_t bytes = units * UNIT_BYTES;
  size_t block_size = size_class == LARGE_CLASS ? bytes : class_block_size(size_class);
  struct run run = pages_take(units, alignment, block_size <= DENSE_BLOCK_LIMIT);
  if (!run.first) return NULL;

  struct span made = {.start = unit_address(run.first),
                      .block_size = block_size,
                      .units = (uint32_t)units,
                      .capacity = (uint32_t)(bytes / block_size),
                      .size_class = (uint8_t)size_class,
                      .serial = ++spans_made};
  made.available = made.capacity;
  made.states = side_take(span_state_count(&made));
  if (keeps_notes && made.states) made.notes = notes_provide(made.states, made.capacity);
  if (!made.states || (keeps_notes && !made.notes) || !site_tags_cover_states() ||
      !region_reserve(&span_descriptors, (run.first + 1) * sizeof made)) {
    give_side_pieces(&made);
    pages_give(run.first, units, RUN_USED);
    return NULL;
  }
  memset(made.states, BLOCK_FREE, made.capacity);
  memset(made.states + made.capacity, BLOCK_ABSENT, span_state_count(&made) - made.capacity);

  struct span *span = descriptor(run.first);
  *span = made;
  enter_in_table(span, 0);
  *is_zero = run.is_zero;
  return span;
}

void span_destroy(struct span *span, enum run_condition condition) {
  size_t first = unit_number(span->start);
  size_t units = span->units;
  if (condition == RUN_USED && span->is_altered) condition = RUN_ALTERED;
  units_clear(first, units);
  give_side_pieces(span);
  span->units = 0;
  pages_give(first, units, condition);
}

void span_set_large_length(struct span *span, size_t units) {
  size_t first = unit_number(span->start);
  size_t before = span->units;
  span->units = (uint32_t)units;
  span->block_size = units * UNIT_BYTES;
  if (units >= before) {
    enter_in_table(span, before);
    return;
  }
  units_clear(first + units, before - units);
  pages_give(first + units, before - units, span->is_altered ? RUN_ALTERED : RUN_USED);
}

struct span *span_after(const struct span *span) {
  size_t unit = span ? unit_number(span->start) + max_size(span->units, 1) : 0;
  for (; unit < unit_count(); unit++)
    if (heap_map.units[unit].start) return descriptor(unit);
  return NULL;
}

struct sharing {
  span_visitor *visit;
  void *context;
  _Atomic size_t next_unit;
};

static void visit_share(unsigned member, void *context) {
  enum { UNITS_PER_TURN = 8 };
  (void)member;
  struct sharing *sharing = context;
  for (size_t first;
       (first = atomic_fetch_add(&sharing->next_unit, UNITS_PER_TURN)) < unit_count();)
    for (size_t unit = first; unit < min_size(first + UNITS_PER_TURN, unit_count()); unit++)
      if (heap_map.units[unit].start == unit_address(unit))
        sharing->visit(descriptor(unit), sharing->context);
}

void spans_share_out(span_visitor *visit, void *context) {
  crew_run(visit_share, &(struct sharing){visit, context, 0});
}

void span_enlist(struct span *span, struct span_list *list, bool at_front) {
  if (span->list) {
    *(span->previous ? &span->previous->next : &span->list->first) = span->next;
    *(span->next ? &span->next->previous : &span->list->last) = span->previous;
  }
  span->list = list;
  if (!list) return;
  span->previous = at_front ? NULL : list->last;
  span->next = at_front ? list->first : NULL;
  *(span->previous ? &span->previous->next : &list->first) = span;
  *(span->next ? &span->next->previous : &list->last) = span;
}
