#include "collect/audit_reads.h"

#include "collect/audit_placement.h"
#include "os/page_watch.h"
#include "os/table.h"

/* A watch costs up to two of the 65,530 mappings that a process may have. A group's first watches
 * end at the first possible block, so that a finding counts only blocks that were read. Later ones
 * are longer, and the last are reserved for groups that have few. */
enum {
  SHORT_WATCHES_PER_GROUP = 128,
  SHORT_WATCH_LIMIT = 1024,
  RESERVED_WATCHES_PER_GROUP = 4,
  UNRESERVED_WATCH_LIMIT = 6144,
  WATCH_LIMIT = 12288,
};
#define LONG_WATCH_BYTES MIB

/* Listing a watch in maps and smaps takes about as long as scanning this. */
#define WORK_PER_WATCH (64 * KIB)
enum { WATCHED_BYTES_PER_WORK = 16 };

static struct region page_flags = {.limit = HEAP_LIMIT_BYTES / PAGE_BYTES}; /* True if watched. */
static struct region accessed_ranges = {.limit = WATCH_LIMIT * sizeof(struct range)};
static struct table watch_counts = {.memory.limit = GIB}; /* Ever added, by group + 1. */
static struct table altered_spans = {.memory.limit =
                                         GIB}; /* Serials of those that watches altered. */
static size_t watched_bytes;
static const char *first_failure;

static void record_failure(const char *reason) {
  if (!first_failure) first_failure = reason;
}

const char *audit_reads_get_failure(void) { return first_failure; }
void audit_reads_clear_failure(void) { first_failure = NULL; }

static size_t get_page_number(uintptr_t address) { return (address - heap_map.base) / PAGE_BYTES; }

static bool is_page_watched(uintptr_t address) {
  return get_page_number(address) < page_flags.mapped && page_flags.base[get_page_number(address)];
}

static void set_page_flags(struct range range, bool is_watched) {
  memset(page_flags.base + get_page_number(range.start), is_watched,
         range_size(range) / PAGE_BYTES);
  watched_bytes += is_watched ? range_size(range) : -range_size(range);
}

static bool has_page_with_flag(struct range range, bool is_watched) {
  for (uintptr_t at = align_down(range.start, PAGE_BYTES); at < range.end; at += PAGE_BYTES)
    if (is_page_watched(at) == is_watched) return true;
  return false;
}

bool audit_reads_covers_all(struct range range) { return !has_page_with_flag(range, false); }
bool audit_reads_covers_any(struct range range) { return has_page_with_flag(range, true); }

size_t audit_reads_estimate_work(void) {
  return page_watch_get_all().count * WORK_PER_WATCH + watched_bytes / WATCHED_BYTES_PER_WORK;
}

/* The indexes of a span's slots, from `first` up to but excluding `end`. */
struct slot_run {
  struct span *span;
  size_t first;
  size_t end;
};

static struct slot_run find_overlapping_slots(struct span *span, struct range range) {
  size_t first = excess(range.start, span->start) / span->block_size;
  size_t end = (range.end - 1 - span->start) / span->block_size + 1;
  return (struct slot_run){span, min_size(first, span->capacity), min_size(end, span->capacity)};
}

/* Removes the part that lies in one span from the start of `range`. The run's span is NULL if that
 * unit is in none. */
static struct slot_run take_slot_run(struct range *range) {
  struct range whole = *range;
  struct span *span = span_at(whole.start);
  range->start = span ? span_range(span).end : align_down(whole.start, UNIT_BYTES) + UNIT_BYTES;
  return span ? find_overlapping_slots(span, whole) : (struct slot_run){0};
}

static bool is_all_on_probation(struct range range) {
  while (!range_is_empty(range)) {
    struct slot_run run = take_slot_run(&range);
    if (!run.span) return false;
    for (size_t i = run.first; i < run.end; i++)
      if (run.span->states[i] != BLOCK_PROBATION && run.span->states[i] != BLOCK_ABSENT)
        return false;
  }
  return true;
}

/* Freeing a block takes it off probation, and only a collection puts its slot back on. So a watch
 * that passes is_all_on_probation here has held nothing else since the last reset. */
void audit_reads_poll(void) {
  record_failure(page_watch_poll());
  accessed_ranges.used = 0;
  struct page_watch_list list = page_watch_get_all();
  for (struct page_watch *watch = list.watches; watch < list.watches + list.count; watch++) {
    if (!is_all_on_probation(watch->range)) watch->is_idle = watch->is_accessed = false;
    if (!watch->is_idle) set_page_flags(watch->range, false);
    /* add_watch has reserved the memory. */
    if (watch->is_accessed)
      *(struct range *)region_append(&accessed_ranges, sizeof watch->range) = watch->range;
  }
  record_failure(page_watch_remove_unless_idle());
}

/* Replaces a state in the blocks that lie wholly within a watch. */
static void replace_watched_states(uint8_t old_state, uint8_t new_state) {
  struct page_watch_list list = page_watch_get_all();
  for (const struct page_watch *watch = list.watches; watch < list.watches + list.count; watch++) {
    for (struct range rest = watch->range; !range_is_empty(rest);) {
      struct slot_run run = take_slot_run(&rest);
      if (run.first == run.end) continue;
      run.first += span_block(run.span, run.first).start < watch->range.start;
      run.end -= span_block(run.span, run.end - 1).end > watch->range.end;
      uint8_t *states = run.span->states;
      for (size_t i = run.first; i < run.end; i++)
        if (states[i] == old_state) states[i] = new_state;
    }
  }
}

void audit_reads_run_without_watched(void (*check)(void)) {
  replace_watched_states(BLOCK_PROBATION, BLOCK_CACHED);
  check();
  replace_watched_states(BLOCK_CACHED, BLOCK_PROBATION);
}

void audit_reads_each_read_block(block_visitor *visit) {
  const struct range *ranges = (const struct range *)accessed_ranges.base;
  for (size_t i = 0; i < accessed_ranges.used / sizeof *ranges; i++) {
    if (!is_all_on_probation(ranges[i])) continue;
    for (struct range rest = ranges[i]; !range_is_empty(rest);) {
      struct slot_run run = take_slot_run(&rest);
      for (size_t index = run.first; index < run.end; index++)
        if (run.span->states[index] == BLOCK_PROBATION) visit(run.span, index, NULL);
    }
  }
}

/* Consecutive pages that can be watched together. */
struct page_run {
  struct range range;
  uint32_t group;
};

static size_t get_watch_count(uint32_t group) {
  return table_get(&watch_counts, (uint64_t)group + 1);
}

static void add_watch(struct page_run run) {
  size_t count = page_watch_get_all().count;
  bool is_reserved = get_watch_count(run.group) < RESERVED_WATCHES_PER_GROUP;
  if (range_is_empty(run.range) || count >= (is_reserved ? WATCH_LIMIT : UNRESERVED_WATCH_LIMIT))
    return;
  const char *failure = "there was no memory to list the watched pages";
  if (region_reserve(&page_flags, get_page_number(run.range.end)) &&
      region_reserve(&accessed_ranges, (count + 1) * sizeof run.range))
    failure = page_watch_add(run.range);
  record_failure(failure);
  if (failure) return;
  set_page_flags(run.range, true);
  table_put(&watch_counts, (uint64_t)run.group + 1, get_watch_count(run.group) + 1);
  /* If its blocks are freed, a span must not pass a file mapping on to the next owner. */
  for (struct range rest = run.range; !range_is_empty(rest);) {
    struct span *span = take_slot_run(&rest).span;
    span->is_altered = true;
    table_put(&altered_spans, span->serial, true);
  }
}

static bool is_long_enough(struct page_run run) {
  return range_size(run.range) >= LONG_WATCH_BYTES ||
         (get_watch_count(run.group) < SHORT_WATCHES_PER_GROUP &&
          page_watch_get_all().count < SHORT_WATCH_LIMIT);
}

enum page_content { PAGE_IN_USE, PAGE_EMPTY, PAGE_UNREACHABLE };

/* Sets `group` for PAGE_UNREACHABLE. A page with blocks of several groups counts as in use. */
static enum page_content classify_page(struct slot_run slots, uint32_t *group) {
  enum page_content content = PAGE_EMPTY;
  for (struct block block = {slots.span, slots.first}; block.index < slots.end; block.index++) {
    if (*block_state(block) == BLOCK_ABSENT) continue;
    if (*block_state(block) != BLOCK_PROBATION) return PAGE_IN_USE;
    uint32_t block_group = audit_placement_get_group(block_site(block));
    if (content == PAGE_UNREACHABLE && block_group != *group) return PAGE_IN_USE;
    *group = block_group;
    content = PAGE_UNREACHABLE;
  }
  return content;
}

/* A run is cut for its length only between blocks, so that a large block is always one watch. */
static void extend_run(struct page_run *run, struct span *span, struct range page) {
  struct slot_run slots = find_overlapping_slots(span, page);
  uint32_t group = run->group;
  enum page_content content = classify_page(slots, &group);
  bool is_adjacent = run->range.end == page.start;
  if (content == PAGE_IN_USE || (content == PAGE_EMPTY && !is_adjacent)) return;
  bool starts_block =
      content == PAGE_UNREACHABLE && span_block(span, slots.first).start == page.start;
  if (!is_adjacent || group != run->group || (starts_block && is_long_enough(*run))) {
    add_watch(*run);
    *run = (struct page_run){page, group};
  }
  run->range.end = page.end;
}

/* A new mapping would lose the advice or protection that the program has set. */
static bool may_watch(const struct span *span) {
  if (span->is_guarded || (span->is_altered && !table_get(&altered_spans, span->serial)))
    return false;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    if (states_matching(span->states + group, UINT8_MAX, BLOCK_PROBATION)) return true;
  return false;
}

static void add_watches(void) {
  audit_placement_close_pages();
  struct page_run run = {0};
  for (struct span *span = NULL; (span = span_after(span));) {
    if (!may_watch(span)) continue;
    for (uintptr_t at = span->start; at < span_range(span).end; at += PAGE_BYTES)
      if (!is_page_watched(at)) extend_run(&run, span, (struct range){at, at + PAGE_BYTES});
  }
  add_watch(run);
}

void audit_reads_resume(bool should_add) {
  if (should_add) add_watches();
  const char *failure = page_watch_reset();
  if (!failure) return;
  record_failure(failure);
  memset(page_flags.base, false, page_flags.mapped);
  watched_bytes = 0;
}
