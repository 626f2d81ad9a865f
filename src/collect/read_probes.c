#include "collect/read_probes.h"

#include "collect/site_table.h"
#include "heap/site_blocks.h"
#include "os/access_probe.h"
#include "os/cpu.h"

#define MIN_RUN_BYTES (4 * PAGE_BYTES)

enum {
  /* A probe that ends inside a huge page splits it for good, so there are few. */
  PROBES_PER_SITE = 2,
  /* Sites with less than this fraction of the largest one's bytes are not watched. */
  MIN_SHARE_DIVISOR = 16,
  /* One access may be a debugger's, the kernel's own, or a prefetch. */
  READS_BEFORE_VETO = 2,
};

/* In Gleaner's own memory, since the ranges would count as pointers in a static variable. */
static struct probe_state {
  size_t min_bytes;
  struct probe_target run; /* Of adjacent blocks, while selecting. */
  uintptr_t site_start;    /* Where the blocks of `last_site` begin in it. */
  site_id last_site;
  size_t armed_count;
  struct access_probe armed[MAX_PROBE_COUNT];
  struct probe_target armed_targets[MAX_PROBE_COUNT];
} * state;

static struct region state_memory = {.limit = sizeof *state};

static bool could_be_confirmed(const struct site_record *record) {
  return record->status == SITE_UNDECIDED || record->status == SITE_SUSPECTED ||
         record->status == SITE_PAGES_ACCESSED ||
         (record->census_count == 1 && site_status_is_open(record->status));
}

/* Whole huge pages if it has any; else whole pages. It leaves out a page at each end: a prefetch
 * from a neighbour would count as an access, and the kernel would merge adjacent probes. */
static struct range trim_to_pages(struct range range) {
  range = (struct range){range.start + PAGE_BYTES, range.end - PAGE_BYTES};
  struct range huge = {align_up(range.start, HUGE_PAGE_BYTES),
                       align_down(range.end, HUGE_PAGE_BYTES)};
  if (!range_is_empty(huge)) return huge;
  return (struct range){align_up(range.start, PAGE_BYTES), align_down(range.end, PAGE_BYTES)};
}

/* It replaces the shortest target of its site if that has enough, or else the shortest of all. */
static void offer_target(struct probe_target target) {
  if (range_size(target.range) < MIN_RUN_BYTES) return;
  target.range = trim_to_pages(target.range);
  struct probe_target *targets = site_table->probe_targets;
  struct probe_target *shortest = targets;
  struct probe_target *shortest_of_site = NULL;
  size_t site_count = 0;
  for (struct probe_target *other = targets; other < targets + MAX_PROBE_COUNT; other++) {
    if (range_size(other->range) < range_size(shortest->range)) shortest = other;
    if (range_is_empty(other->range) || other->site != target.site) continue;
    if (!site_count++ || range_size(other->range) < range_size(shortest_of_site->range))
      shortest_of_site = other;
  }
  if (site_count == PROBES_PER_SITE) shortest = shortest_of_site;
  if (range_size(target.range) > range_size(shortest->range)) *shortest = target;
}

/* Ends the run. A long stretch of one site at its end is offered separately, as unmixed. */
static void finish_run(void) {
  struct probe_target run = state->run;
  if (run.is_mixed && run.range.end - state->site_start >= MIN_RUN_BYTES) {
    offer_target(
        (struct probe_target){{state->site_start, run.range.end}, state->last_site, false});
    run.range.end = state->site_start;
  }
  offer_target(run);
  state->run = (struct probe_target){0};
}

static void extend_run(struct range block, site_id site) {
  bool ends_stretch =
      site != state->last_site && state->run.range.end - state->site_start >= MIN_RUN_BYTES;
  if (block.start != state->run.range.end || ends_stretch) {
    finish_run();
    state->run = (struct probe_target){block, site, false};
    state->site_start = block.start;
  } else if (site != state->last_site) {
    state->run.is_mixed = true;
    state->site_start = block.start;
  }
  state->run.range.end = block.end;
  state->last_site = site;
}

static bool is_watched(site_id site) {
  const struct site_record *record = site_table_get_record(site);
  return site != SITE_ID_NONE && could_be_confirmed(record) &&
         confirmation_get_weight(record) >= state->min_bytes;
}

/* The unused tail of a span belongs to its last block, so that runs continue into the next span. */
static void add_blocks(struct span *span, size_t first, size_t count) {
  site_id site = site_blocks_get_site((struct block){span, first});
  if (!is_watched(site)) return;
  uintptr_t end = first + count == span->capacity ? span_range(span).end
                                                  : span_block(span, first + count).start;
  extend_run((struct range){span_block(span, first).start, end}, site);
}

static void add_span(struct span *span) {
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    for (uint64_t rest = states_find_unreachable(span->states + group); rest;) {
      uint64_t others = rest;
      uint64_t same_site = site_blocks_take(span->states + group, &others).blocks;
      uint64_t later = same_site;
      struct bit_run run = take_bit_run(&later);
      rest ^= same_site ^ later;
      add_blocks(span, group + run.first, run.length);
    }
  }
}

void read_probes_select(void) {
  memset(site_table->probe_targets, 0, sizeof site_table->probe_targets);
  if (!region_reserve(&state_memory, sizeof *state)) return;
  state = (struct probe_state *)state_memory.base;
  size_t max_weight = 0;
  for (size_t site = 1; site < site_table->record_count; site++)
    if (could_be_confirmed(&site_table->records[site]))
      max_weight = max_size(max_weight, confirmation_get_weight(&site_table->records[site]));
  state->min_bytes = max_weight / MIN_SHARE_DIVISOR;
  for (struct span *span = NULL; (span = span_after(span));)
    if (span->has_unconfirmed && !span->is_altered) add_span(span);
  finish_run();
}

bool read_probes_have_targets(void) {
  for (size_t i = 0; site_table && i < MAX_PROBE_COUNT; i++)
    if (!range_is_empty(site_table->probe_targets[i].range)) return true;
  return false;
}

/* Calls `visit` for each block in `range`, until that returns false. Returns the last result. */
static bool visit_blocks_in(struct range range, bool (*visit)(struct block block)) {
  for (uintptr_t at = range.start; at < range.end;) {
    struct block block = block_at(at);
    if (!span_at(at) || (block.span && !visit(block))) return false;
    at = block.span ? block_range(block).end : span_range(span_at(at)).end;
  }
  return true;
}

static bool is_retained(struct block block) { return *block_state(block) == BLOCK_RETAINED; }

static bool record_access(struct block block) {
  site_table_get_record(site_blocks_get_site(block))->events.was_accessed = true;
  return true;
}

void read_probes_arm(void) {
  if (!read_probes_have_targets() || !region_reserve(&state_memory, sizeof *state)) return;
  state = (struct probe_state *)state_memory.base;
  for (size_t i = 0; i < MAX_PROBE_COUNT; i++) {
    struct probe_target target = site_table->probe_targets[i];
    site_table->probe_targets[i] = (struct probe_target){0};
    if (range_is_empty(target.range)) continue;
    state->armed_targets[state->armed_count] = target;
    state->armed[state->armed_count++].range = target.range;
  }
  access_probes_arm(state->armed, state->armed_count);
}

void read_probes_disarm(void) {
  if (!state || !state->armed_count) return;
  access_probes_disarm(state->armed, state->armed_count);
  for (size_t i = 0; i < state->armed_count; i++) {
    struct probe_target target = state->armed_targets[i];
    /* A block that was freed, which is a veto by itself, may have a new owner. */
    if (!state->armed[i].was_accessed || !visit_blocks_in(target.range, is_retained)) continue;
    visit_blocks_in(target.range, record_access);
    if (!target.is_mixed && ++site_table_get_record(target.site)->read_count >= READS_BEFORE_VETO)
      site_table_veto(target.site, SITE_READ);
  }
  state->armed_count = 0;
}
