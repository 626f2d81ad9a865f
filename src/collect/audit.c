#include "collect/audit.h"

#include "base/text.h"
#include "collect/audit_placement.h"
#include "collect/audit_reads.h"
#include "collect/audit_roots.h"
#include "graph/batch.h"
#include "graph/stream.h"
#include "graph/tally.h"
#include "heap/probation.h"
#include "mark/mark.h"

/* A collection is due after an eighth of all allocation so far, so that even a tiny program gets
 * many; and at the latest after LEAST_INTERVAL or a quarter of a collection's work, if more. Each
 * block weighs more than its size, since small ones are the more often linked in hidden ways. */
enum { RAMP_DIVISOR = 8, WORK_DIVISOR = 4, BLOCK_WEIGHT = 64 };
#define LEAST_INTERVAL (256 * KIB)

/* Watching much garbage makes collections rarer than the collector's would be, and a few blocks
 * could be hidden and used in between. So a new site group brings the next one forward, to this or
 * a quarter of the reachable bytes. */
#define NEW_GROUP_INTERVAL MIB

enum { KIND_BITS = 3 };
_Static_assert(RECORD_AUDIT_KINDS <= 1 << KIND_BITS, "a tally key holds any kind");

static _Atomic size_t allocated_bytes;
static _Atomic size_t allocated_blocks;
static _Atomic size_t next_collection;
static _Atomic size_t longest_interval = LEAST_INTERVAL;

static struct record_audit_totals totals;
static struct tally untold = TALLY_INITIALIZER; /* A row is zeroed once it has been in a batch. */
static bool has_findings;
static bool has_sent_read_failure;

/* By start address: the blocks on probation that have been counted as reached again. */
static struct table reached_blocks = {.memory.limit = 64 * GIB};

/* Of the current collection. */
static struct region newly_dead_blocks = {.limit = 256 * GIB};
static size_t marking_work_bytes;
static size_t checksum_work_bytes;

bool audit_note_allocation(size_t size, size_t max_interval) {
  size_t weight = (allocated_bytes += size) + ++allocated_blocks * BLOCK_WEIGHT;
  size_t due = next_collection;
  if (weight < due) return false;
  size_t interval = min_size(weight / RAMP_DIVISOR, longest_interval);
  size_t next = weight + (max_interval ? min_size(interval, max_interval) : interval);
  return atomic_compare_exchange_strong(&next_collection, &due, next);
}

void audit_register_site(uint32_t site) {
  if (!audit_placement_register(site)) return;
  size_t latest = allocated_bytes + allocated_blocks * BLOCK_WEIGHT +
                  max_size(NEW_GROUP_INTERVAL, marking_work_bytes / WORK_DIVISOR);
  if (latest < next_collection) next_collection = latest;
}

void audit_fill_batch(void) {
  batch_clear();
  for (struct tally_row *row = tally_rows(&untold);
       row < tally_rows(&untold) + tally_count(&untold); row++) {
    if (!row->amount.blocks) continue;
    struct record_audit_finding finding = {(uint32_t)(row->key >> KIND_BITS),
                                           (uint32_t)(row->key % (1U << KIND_BITS)), row->amount};
    batch_add_site(finding.site);
    batch_add(RECORD_AUDIT_FINDING, &finding, sizeof finding);
    row->amount = (struct record_amount){0};
  }
  totals.allocated = (struct record_amount){allocated_bytes, allocated_blocks};
  batch_add(RECORD_AUDIT_TOTALS, &totals, sizeof totals);
}

const char *audit_get_read_failure(void) {
  static char storage[200];
  if (!audit_reads_get_failure()) return NULL;
  struct text reason = text_over(storage, sizeof storage);
  text_format(&reason, "reads of its unreachable blocks could not be detected: %s",
              audit_reads_get_failure());
  return storage;
}

static void tell_command(void) {
  if (!stream_has_directory()) return;
  audit_fill_batch();
  stream_send_records(batch_records());
  if (has_sent_read_failure || !audit_reads_get_failure()) return;
  /* A process that is killed later would otherwise count as checked. */
  stream_send(RECORD_UNCHECKED, NULL, 0, audit_get_read_failure());
  has_sent_read_failure = true;
}

static void count_block(struct block block, uint32_t site, enum record_audit_kind kind) {
  tally_add(&untold, (uint64_t)site << KIND_BITS | kind, block_requested_size(block));
}

static void count_finding(struct block block, enum record_audit_kind kind) {
  count_block(block, block_site(block), kind);
  has_findings = true;
  uintptr_t start = block_range(block).start;
  if (table_get(&reached_blocks, start)) table_put(&reached_blocks, start, false);
}

void audit_note_use(struct block block, enum record_audit_kind kind) {
  if (*block_state(block) != BLOCK_PROBATION) return;
  size_t rows = tally_count(&untold);
  count_finding(block, kind);
  state_store(block_state(block), BLOCK_LIVE);
  /* More of the same can wait for the next collection. */
  if (tally_count(&untold) > rows) tell_command();
}

struct root_set audit_prepare_marking(const struct pause *pause) {
  audit_reads_poll();
  /* Isolation adds padding that other modes do not have. malloc_usable_size excludes it. */
  mark_ignore_padding(true);
  return audit_roots_select(pause);
}

/* The block is in use, so it becomes a root, and is one finding however often it is used. */
static void keep_used_block(struct block block, enum record_audit_kind kind) {
  count_finding(block, kind);
  block.span->has_kept = true;
  *block_state(block) = BLOCK_KEPT | STATE_REACHED;
}

static void record_changed_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  keep_used_block((struct block){span, index}, RECORD_AUDIT_CHANGED);
}

static void record_read_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  keep_used_block((struct block){span, index}, RECORD_AUDIT_READ);
}

/* The block becomes white again, so that the sweep leaves it on probation. */
static void record_reached_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  struct block block = {span, index};
  *block_state(block) = BLOCK_PROBATION;
  if (table_get(&reached_blocks, block_range(block).start)) return;
  table_put(&reached_blocks, block_range(block).start, true);
  count_block(block, block_site(block), RECORD_AUDIT_REACHED_AGAIN);
}

static void count_by_group(struct block block, enum record_audit_kind kind) {
  count_block(block, audit_placement_get_group(block_site(block)), kind);
}

static void count_unreachable(struct block block) {
  amount_add_block(&totals.judged_dead, block_requested_size(block));
  count_by_group(block, RECORD_AUDIT_UNREACHABLE);
}

/* At exit. The block stays off probation: other threads, or the child of daemon(), go on running,
 * and may reach it through frames that only seemed dead. The loader's hang from finished threads'
 * stacks.
 */
static void list_dead_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  struct block block = {span, index};
  if (!site_is_loaders(block_site(block))) count_unreachable(block);
  *block_state(block) |= STATE_REACHED;
}

static void record_dead_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  struct block block = {span, index};
  count_unreachable(block);
  struct block *entry = region_append(&newly_dead_blocks, sizeof *entry);
  if (entry)
    *entry = block;
  else
    count_by_group(block, RECORD_AUDIT_UNWATCHED);
}

static size_t count_probation_bytes(const struct span *span) {
  size_t count = 0;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    count += (size_t)__builtin_popcountll(
        states_matching(span->states + group, UINT8_MAX, BLOCK_PROBATION));
  return count * span->block_size;
}

static void verify_checksums(void) {
  checksum_work_bytes = 0;
  for (struct span *span = NULL; (span = span_after(span));)
    checksum_work_bytes += count_probation_bytes(span);
  probation_each_changed(record_changed_block, NULL);
}

void audit_examine(size_t scanned) {
  mark_ignore_padding(false);
  /* Padding is all zeros, and is scanned several times faster than data. */
  marking_work_bytes = excess(scanned, audit_placement_get_padding() / 2);
  for (struct span *span = NULL; (span = span_after(span));)
    span_each_block(span, UINT8_MAX, BLOCK_PROBATION | STATE_REACHED, record_reached_block, NULL);
  audit_reads_run_without_watched(verify_checksums);
  audit_reads_each_read_block(record_read_block);
  block_visitor *visit_dead = audit_roots_is_exiting() ? list_dead_block : record_dead_block;
  for (struct span *span = NULL; (span = span_after(span));)
    if (!span->is_irregular && !span->is_guarded)
      span_each_block(span, UINT8_MAX, BLOCK_LIVE, visit_dead, NULL);
}

void audit_finish_collection(void) {
  audit_reads_resume(!audit_roots_is_exiting());
  const struct block *blocks = (const struct block *)newly_dead_blocks.base;
  for (size_t i = 0; i < newly_dead_blocks.used / sizeof *blocks; i++) {
    bool is_watched = audit_reads_covers_all(block_range(blocks[i]));
    audit_placement_count_unreachable(blocks[i], is_watched);
    if (!is_watched) count_by_group(blocks[i], RECORD_AUDIT_UNWATCHED);
  }
  region_reset(&newly_dead_blocks, MIB);
  size_t work_bytes = marking_work_bytes + checksum_work_bytes + audit_reads_estimate_work();
  longest_interval = max_size(LEAST_INTERVAL, work_bytes / WORK_DIVISOR);
  totals.collections++;
  tell_command();
}

uint64_t audit_collections(void) { return totals.collections; }
bool audit_has_findings(void) { return has_findings; }
bool audit_has_unreachable_blocks(void) { return totals.judged_dead.blocks; }

void audit_begin_in_child(void) {
  allocated_bytes = allocated_blocks = 0;
  /* Each early collection would cost as much as the whole inherited heap. */
  next_collection = longest_interval > LEAST_INTERVAL ? longest_interval : 0;
  totals = (struct record_audit_totals){0};
  tally_clear(&untold);
  has_findings = has_sent_read_failure = false;
  audit_reads_clear_failure();
}
