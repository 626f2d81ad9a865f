#include "roots/memory.h"

#include <sys/mman.h>

#include "heap/block.h"
#include "os/touched.h"
#include "roots/areas.h"
#include "roots/dead_stack.h"
#include "roots/exited_stacks.h"
#include "roots/list.h"
#include "roots/once_writable.h"
#include "roots/sealed.h"
#include "roots/shared.h"

static void add_data(struct range range, void *context) {
  const struct area *area = context;
  if (!(area->mapping.protection & PROT_READ)) sealed_open(range, area->mapping.protection);
  struct range below = range_intersection(range, (struct range){0, area->lowest_frame});
  if (!range_is_empty(below)) {
    struct range beyond_scratch = {0, area->lowest_frame - STACK_SCRATCH_BYTES};
    root_list_add_below_stack_pointer(range_intersection(below, beyond_scratch));
    range.start = below.end;
  }
  enum root_kind kind = area->backing == BACKED_BY_NOTHING ? ROOT_ANONYMOUS : ROOT_FILE;
  struct range exited = range_intersection(range, area->exited_stack);
  if (!range_is_empty(exited)) {
    root_list_add((struct range){range.start, exited.start}, kind);
    root_list_add_below_stack_pointer(exited);
    range.start = exited.end;
  }
  root_list_add(range, area->mapping.is_shared ? ROOT_SHARED : kind);
}

/* Its contents count only if its blocks are reached, so this adds no root. */
static void examine_heap_area(const struct area *area) {
  struct range range = area->mapping.range;
  if (area->mapping.is_shared) root_list_note_resists_copying();
  if (area->backing == BACKED_BY_DEVICE)
    root_list_doubt("the program has mapped a device over one of its blocks");
  else if (!(area->mapping.protection & PROT_READ))
    sealed_open(range, area->mapping.protection);
  for (uintptr_t at = align_down(range.start, UNIT_BYTES); at < range.end; at += UNIT_BYTES) {
    struct span *span = span_at(at);
    if (span) span->is_irregular = span->is_altered = true;
  }
}

static bool is_private_data(const struct area *area) {
  return !area->is_in_heap && !area->mapping.is_shared && area->backing != BACKED_BY_DEVICE;
}

/* Receives the touched pages of neighbouring private areas, which one question covers. */
static void add_touched(struct range range, void *cursor) {
  struct area **area = cursor;
  while (!range_is_empty(range)) {
    while ((*area)->mapping.range.end <= range.start) ++*area;
    struct range part = range_intersection(range, (*area)->mapping.range);
    add_data(part, *area);
    range.start = part.end;
  }
}

/* Gives the last area that it dealt with. */
static struct area *examine_private_areas(struct area *first) {
  struct area *last = first;
  while (last + 1 < areas_end() && is_private_data(last + 1) &&
         last[1].mapping.range.start == last->mapping.range.end)
    last++;
  touched_each((struct range){first->mapping.range.start, last->mapping.range.end}, add_touched,
               &first);
  return last;
}

/* Memory that has no name, or that the process could write, may hold its pointers. */
static bool shared_may_hold_pointers(const struct area *area) {
  if (area->backing == BACKED_BY_DEVICE) return false;
  return area->mapping.protection & PROT_WRITE || once_writable_overlaps(area->mapping.range) ||
         area->backing == BACKED_BY_MEMORY;
}

/* For data that is added out of order, and so is not joined to its neighbours: an unaligned pointer
 * may lie across the end of the area, as from .data into .bss. */
static void add_data_with_margins(struct range range, void *context) {
  const struct area *area = context;
  add_data(range, context);
  const size_t word = sizeof(uintptr_t);
  if (area > areas_first() && area[-1].mapping.range.end == range.start &&
      is_private_data(area - 1))
    root_list_add((struct range){range.start - word, range.start + word}, ROOT_ANONYMOUS);
  if (area + 1 < areas_end() && area[1].mapping.range.start == range.end &&
      is_private_data(area + 1))
    root_list_add((struct range){range.end - word, range.end + word}, ROOT_ANONYMOUS);
}

/* Makes up for what residence alone cannot show: pages in swap, and which file mappings were ever
 * written. It comes last, so that a page swapped out in between is not lost. */
static void add_by_usage(const struct mapping *mapping, struct mapping_usage usage, void *unused) {
  (void)unused;
  for (struct area *area = area_from(mapping->range.start);
       area < areas_end() && area->mapping.range.start < mapping->range.end; area++) {
    struct range part = range_intersection(area->mapping.range, mapping->range);
    bool is_guessed = area->mapping.is_shared ? !area->is_in_heap && shared_may_hold_pointers(area)
                                              : is_private_data(area) && !touched_is_exact();
    if (!is_guessed) continue;
    if (usage.has_swapped_pages)
      add_data_with_margins(part, area);
    else if (usage.has_anonymous_pages && area->backing != BACKED_BY_NOTHING)
      resident_each(part, add_data_with_margins, area);
  }
}

void memory_add_roots(const struct world *world, const struct stopped_thread *self) {
  areas_list();
  areas_note_thread(self);
  for (size_t i = 0; i < world->count; i++) areas_note_thread(&world->threads[i]);
  exited_stacks_find();
  bool trusted_residence = false;
  for (struct area *area = areas_first(); area < areas_end(); area++) {
    if (area->is_in_heap)
      examine_heap_area(area);
    else if (area->mapping.is_shared && shared_may_hold_pointers(area))
      trusted_residence |= shared_each_with_data(&area->mapping, add_data, area);
    else if (is_private_data(area) && touched_is_exact())
      area = examine_private_areas(area);
    else if (area->backing == BACKED_BY_NOTHING)
      resident_each(area->mapping.range, add_data, area);
  }
  if ((!touched_is_exact() || (trusted_residence && swap_is_in_use())) &&
      !mappings_each_with_usage(add_by_usage, NULL))
    root_list_fail("/proc/thread-self/smaps cannot be read");
}

uintptr_t memory_stack_end(uintptr_t stack_pointer) {
  struct block block = block_at(stack_pointer);
  if (block.span) return block_range(block).end;
  const struct area *area = area_at(stack_pointer);
  return area ? area->mapping.range.end : 0;
}
