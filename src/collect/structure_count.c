#include "collect/structure_count.h"

#include "collect/site_table.h"
#include "heap/site_blocks.h"
#include "mark/mark.h"
#include "mark/trial.h"

static bool needs_count(const struct site_record *record) {
  return site_status_is_open(record->status) &&
         record->sample.unreachable_count != record->previous_unreachable_count;
}

struct root_group {
  struct span *span;
  size_t group;
  struct site_blocks blocks;
};

/* Of struct root_group. */
static struct region roots = {.limit = 64 * GIB};

/* The blocks that were traced, and are not yet known to be roots. */
static struct {
  size_t bytes;
  struct site_record *record; /* Of the latest. */
  bool has_several_sites;
} candidates;

/* Each block that no earlier trace reached is traced, and then made white again. It stays white,
 * and so is a root, unless a later trace reaches it. One block of a cycle stands for all. */
static void trace_blocks(struct span *span, size_t group, struct site_blocks blocks) {
  struct site_record *record = site_table_get_record(blocks.site);
  if (!needs_count(record)) return;
  for (uint64_t rest = blocks.blocks; rest; rest &= rest - 1) {
    size_t index = group + lowest_bit(rest);
    uint8_t state = span->states[index];
    if (!state_is_white(state)) continue;
    record->sample.held_bytes += mark_from_block(span_block(span, index).start);
    span->states[index] = state;
    candidates.bytes += span->block_size;
    candidates.has_several_sites |= candidates.record && candidates.record != record;
    candidates.record = record;
  }
}

static void mark_from_blocks(const struct span *span, size_t group, uint64_t blocks) {
  for (; blocks; blocks &= blocks - 1)
    if (state_is_white(span->states[group + lowest_bit(blocks)]))
      mark_from_block(span_block(span, group + lowest_bit(blocks)).start);
}

/* What a vetoed site's blocks reach is in use, and so is no structure of its own. */
static void trace_vetoed_blocks(struct span *span, size_t group, struct site_blocks blocks) {
  if (site_table_is_vetoed(blocks.site)) mark_from_blocks(span, group, blocks.blocks);
}

static void count_roots(struct span *span, size_t group, struct site_blocks blocks) {
  struct site_record *record = site_table_get_record(blocks.site);
  if (!needs_count(record)) return;
  uint64_t old = states_matching(span->states + group, UINT8_MAX, BLOCK_RETAINED | STATE_ON_TRIAL);
  record->sample.root_count += count_bits(blocks.blocks);
  record->sample.fresh_root_count += count_bits(blocks.blocks & ~old);
  candidates.bytes -= count_bits(blocks.blocks) * span->block_size;
  struct root_group *entry = region_append(&roots, sizeof *entry);
  if (entry) *entry = (struct root_group){span, group, blocks};
}

/* The first pass credited some members to blocks that turned out to be no roots. */
static void measure_structures_again(void) {
  for (size_t site = 0; site < site_table->record_count; site++)
    if (needs_count(&site_table->records[site])) site_table->records[site].sample.held_bytes = 0;
  trial_begin();
  const struct root_group *end = (const struct root_group *)(roots.base + roots.used);
  for (const struct root_group *entry = (const struct root_group *)roots.base; entry < end; entry++)
    trace_blocks(entry->span, entry->group, entry->blocks);
  trial_end();
}

void structure_count_run(void) {
  for (size_t site = 0; site < site_table->record_count; site++) {
    struct site_sample *sample = &site_table->records[site].sample;
    if (needs_count(&site_table->records[site]))
      sample->root_count = sample->fresh_root_count = sample->held_bytes = 0;
  }
  memset(&candidates, 0, sizeof candidates);
  trial_begin();
  site_blocks_visit_unconfirmed(trace_vetoed_blocks);
  site_blocks_visit_unconfirmed(trace_blocks);
  site_blocks_visit_unconfirmed(count_roots);
  trial_end();
  /* A candidate that is no root was scanned twice. */
  if (candidates.bytes && candidates.has_several_sites)
    measure_structures_again();
  else if (candidates.bytes)
    candidates.record->sample.held_bytes =
        excess(candidates.record->sample.held_bytes, candidates.bytes);
  region_reset(&roots, 0);
}

static void trace_retained_holders(struct span *span, size_t group, struct site_blocks blocks) {
  const struct site_record *record = site_table_get_record(blocks.site);
  if (record->status != SITE_CONFIRMED && !confirmation_is_suspected_member(record))
    mark_from_blocks(span, group, blocks.blocks);
}

static void count_released_blocks(struct span *span, size_t group, struct site_blocks blocks) {
  (void)span, (void)group;
  site_table_get_record(blocks.site)->sample.released_count += count_bits(blocks.blocks);
}

void structure_count_released_members(void) {
  bool has_member = false;
  for (size_t site = 0; site < site_table->record_count; site++) {
    site_table->records[site].sample.released_count = 0;
    has_member |= confirmation_is_suspected_member(&site_table->records[site]);
  }
  if (!has_member) return;
  trial_begin();
  site_blocks_visit_unconfirmed(trace_retained_holders);
  site_blocks_visit_unconfirmed(count_released_blocks);
  trial_end();
}
