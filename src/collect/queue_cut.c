#include "collect/queue_cut.h"

#include "collect/site_table.h"
#include "heap/site_blocks.h"
#include "mark/mark.h"
#include "mark/pointers.h"
#include "mark/trial.h"

enum {
  /* A structure is long, and growth is significant, from this fraction of the allowance. */
  LENGTH_DIVISOR = 16,
  MIN_GROWTH_COUNT = 2,
};

/* A pointer from a retained block to an unreachable block that could be a queue's node. */
struct queue_entry {
  uintptr_t address;
  uint8_t *state;
  bool is_long;
};

static struct region entries = {.limit = 16 * GIB};

static bool may_be_queue_site(const struct site_record *record) {
  return record->status == SITE_CONFIRMED && record->loses_reachable_blocks;
}

static void add_entry(uintptr_t address, void *unused) {
  (void)unused;
  struct block block = block_at(address);
  if (!block.span || (*block_state(block) & ~STATE_VARIANT) != BLOCK_LIVE ||
      !may_be_queue_site(site_table_get_record(site_blocks_get_site(block))))
    return;
  struct queue_entry *entry = region_append(&entries, sizeof *entry);
  if (entry) *entry = (struct queue_entry){address, block_state(block), false};
}

/* New roots, or any sign of use, may mean hidden structures that the program keeps adding to. */
static void add_entries_of_holders(struct span *span, size_t group, struct site_blocks blocks) {
  const struct site_record *record = site_table_get_record(blocks.site);
  if (!site_status_is_open(record->status) || record->has_new_roots ||
      record->status == SITE_PAGES_ACCESSED || record->status == SITE_LINKS_ENCODED)
    return;
  while (blocks.blocks)
    mark_each_pointer(span_blocks(span, group, take_bit_run(&blocks.blocks)), add_entry, NULL);
}

static size_t measure_long_structures(struct queue_entry *first, struct queue_entry *end,
                                      size_t min_bytes) {
  size_t total_bytes = 0;
  trial_begin();
  for (struct queue_entry *entry = first; entry < end; entry++) {
    size_t bytes = mark_from_block(entry->address);
    entry->is_long = bytes >= min_bytes;
    if (entry->is_long) total_bytes += bytes;
  }
  trial_end();
  return total_bytes;
}

/* Entries in the middle of a long structure would retain the rest of it, so they are cut too. */
static void retire_long_structures(struct queue_entry *first, struct queue_entry *end) {
  trial_begin();
  for (struct queue_entry *entry = first; entry < end; entry++)
    if (entry->is_long) mark_from_block(entry->address);
  for (struct queue_entry *entry = first; entry < end; entry++)
    if (state_is_reached(*entry->state)) *entry->state = BLOCK_RETIRED;
  trial_end();
}

void queue_cut_run(size_t allowance) {
  size_t min_bytes = allowance / LENGTH_DIVISOR;
  size_t node_bytes = 0;
  for (size_t site = 0; site < site_table->record_count; site++)
    if (may_be_queue_site(&site_table->records[site]))
      node_bytes += site_table->records[site].sample.unreachable_bytes;
  if (node_bytes) site_blocks_visit_unconfirmed(add_entries_of_holders);

  struct queue_entry *first = (struct queue_entry *)entries.base;
  struct queue_entry *end = (struct queue_entry *)(entries.base + entries.used);
  size_t bytes = first < end ? measure_long_structures(first, end, min_bytes) : 0;
  bool has_grown = site_table->queue_bytes && bytes >= site_table->queue_bytes + min_bytes;
  site_table->queue_growth_count = has_grown ? site_table->queue_growth_count + 1 : 0;
  site_table->queue_bytes = bytes;
  if (site_table->queue_growth_count >= MIN_GROWTH_COUNT) retire_long_structures(first, end);
  region_reset(&entries, 0);
}
