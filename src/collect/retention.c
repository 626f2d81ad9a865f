#include "collect/retention.h"

#include "collect/site_table.h"
#include "heap/probation.h"
#include "heap/site_blocks.h"
#include "mark/mark.h"

/* By site, for the latest survey. It is denser than the site table, so that a heap in which
 * thousands of sites are interleaved is classified quickly too. */
enum { IS_RETAINED = 1, IS_VETOED = 2 };
static uint8_t site_flags[SITE_ID_COUNT];

static void set_site_flags(enum reclaimed_sites sites) {
  for (size_t site = 0; site < site_table->record_count; site++) {
    enum site_status status = site_table->records[site].status;
    if (site_status_is_veto(status))
      site_flags[site] = IS_RETAINED | IS_VETOED;
    else if (sites == SITES_NOT_VETOED || (sites == SITES_CONFIRMED && status == SITE_CONFIRMED))
      site_flags[site] = 0;
    else
      site_flags[site] = IS_RETAINED;
  }
}

/* Returns those of `blocks` whose site has `flag`. Most groups have one site or two. */
static ALWAYS_INLINE uint64_t find_flagged(const uint8_t *group, uint64_t blocks, uint8_t flag) {
  uint64_t found = 0;
  for (int i = 0; i < 2 && blocks; i++) {
    struct site_blocks same_site = site_blocks_take(group, &blocks);
    if (site_flags[same_site.site] & flag) found |= same_site.blocks;
  }
  for (; blocks; blocks &= blocks - 1)
    if (site_flags[site_tags_locate(group)[lowest_bit(blocks)]] & flag) found |= blocks & -blocks;
  return found;
}

static uint64_t find_state(const uint8_t *group, unsigned state) {
  return states_matching(group, UINT8_MAX, (uint8_t)state);
}

static void verify_blocks(const struct span *span, size_t group, uint64_t retained) {
  while (retained) {
    struct site_blocks blocks = site_blocks_take(span->states + group, &retained);
    if (!site_status_is_veto(site_table_get_record(blocks.site)->status) &&
        probation_find_changed(span, group, blocks.blocks))
      site_table_veto(blocks.site, SITE_WRITTEN);
  }
}

static void verify_span(struct span *span, void *unused) {
  (void)unused;
  for (size_t group = 0; span->has_site_states && group < span->capacity; group += STATE_GROUP)
    verify_blocks(span, group, find_state(span->states + group, BLOCK_RETAINED));
}

void retention_verify(void) { spans_share_out(verify_span, NULL); }

/* Leaves no white OBSERVED block and no black RETAINED one. Returns whether the group still has a
 * block in either state. */
static bool record_events(struct span *span, size_t group) {
  uint8_t *states = span->states + group;
  uint64_t lost = find_state(states, BLOCK_OBSERVED);
  uint64_t reached_again = find_state(states, BLOCK_RETAINED | STATE_REACHED);
  verify_blocks(span, group, reached_again);
  for (uint64_t rest = lost | reached_again; rest;) {
    struct site_blocks blocks = site_blocks_take(states, &rest);
    struct site_events *events = &site_table_get_record(blocks.site)->events;
    site_table_add(&events->lost_count, count_bits(blocks.blocks & lost));
    site_table_add(&events->reached_again_count, count_bits(blocks.blocks & reached_again));
  }
  states_assign(states, lost, BLOCK_LIVE);
  states_assign(states, reached_again, BLOCK_LIVE | STATE_REACHED);
  return find_state(states, BLOCK_RETAINED) | find_state(states, BLOCK_OBSERVED | STATE_REACHED);
}

static void record_span_events(struct span *span, void *unused) {
  (void)unused;
  if (!span->has_site_states) return;
  bool remains = false;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    remains |= record_events(span, group);
  span->has_site_states = remains;
}

static void survey_span(struct span *span, void *context) {
  struct retention_totals *totals = context;
  struct retention_totals counts = {0};
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    const uint8_t *states = span->states + group;
    uint64_t white = states_matching(states, STATE_REACHED | BLOCK_LIVE, BLOCK_LIVE);
    if (!white) continue;
    uint64_t retained = find_flagged(states, states_find_unreachable(states), IS_RETAINED);
    counts.has_releasable |= white != retained;
    if (!retained) continue;
    uint64_t vetoed = find_flagged(states, retained, IS_VETOED);
    counts.vetoed += count_bits(vetoed);
    counts.open += count_bits(retained ^ vetoed);
  }
  span->has_unconfirmed = counts.open || counts.vetoed;
  site_table_add(&totals->open, counts.open * span->block_size);
  site_table_add(&totals->vetoed, counts.vetoed * span->block_size);
  if (counts.has_releasable && !__atomic_load_n(&totals->has_releasable, __ATOMIC_RELAXED))
    __atomic_store_n(&totals->has_releasable, true, __ATOMIC_RELAXED);
}

struct retention_totals retention_survey(enum reclaimed_sites sites) {
  /* A pass of its own, since a veto changes the class of blocks in every span. */
  spans_share_out(record_span_events, NULL);
  set_site_flags(sites);
  struct retention_totals totals = {0};
  spans_share_out(survey_span, &totals);
  return totals;
}

/* Returns whether any block of the group is retained. */
static bool retain_group(struct span *span, size_t group, bool traces) {
  uint8_t *states = span->states + group;
  uint64_t earlier = find_state(states, BLOCK_RETAINED);
  uint64_t retained = find_flagged(states, states_find_unreachable(states), IS_RETAINED);
  /* Without memory for checksums, a write goes unnoticed or is falsely seen. Neither reclaims. */
  if (retained & ~earlier) probation_store_checksums(span, group, retained & ~earlier);
  states_assign(states, earlier & ~retained, BLOCK_PROBATION);
  states_assign(states, retained, BLOCK_RETAINED | (traces ? 0 : STATE_REACHED));
  return retained;
}

static void retain_span(struct span *span, void *context) {
  bool traces = *(const bool *)context;
  if (!span->has_unconfirmed && !span->has_site_states) return;
  bool has_retained = false;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    has_retained |= retain_group(span, group, traces);
  if (!has_retained) return;
  span->has_site_states = true;
  /* A partial collection would count its blocks as live. */
  span->settled_cycles = 0;
  if (traces) mark_presume(span, BLOCK_RETAINED);
}

static void add_black_bytes(struct span *span, void *total) {
  size_t count = 0;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    lanes counts = {0};
    for (size_t at = group; at < group + STATE_GROUP; at += LANE_COUNT)
      counts = lanes_count(counts, lanes_load(span->states + at) < 0);
    count += lanes_sum(counts);
  }
  site_table_add(total, count * span->block_size);
}

static size_t count_black_bytes(void) {
  size_t total = 0;
  spans_share_out(add_black_bytes, &total);
  return total;
}

struct retention_outcome retention_mark(struct retention_totals totals, unsigned marker_count,
                                        struct queue_history *queues, bool is_partial) {
  /* With nothing to release, tracing could change no block's fate. */
  bool traces = totals.has_releasable && (totals.open || totals.vetoed);
  spans_share_out(retain_span, &traces);
  if (!traces) return (struct retention_outcome){0};
  size_t black_bytes = count_black_bytes();
  mark_defer_ambiguous_references();
  size_t scanned = mark_from(NULL, 0, marker_count);
  scanned += mark_ambiguous_references(queues, is_partial);
  return (struct retention_outcome){scanned, count_black_bytes() - black_bytes};
}
