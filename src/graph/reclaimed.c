#include "graph/reclaimed.h"

#include "graph/batch.h"
#include "graph/origin.h"
#include "graph/tally.h"

static struct tally by_site = TALLY_INITIALIZER;
static struct record_amount by_class[CLASS_COUNT + 1];
static bool has_counted;
static bool has_missed;

void reclaimed_count_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  struct block block = {span, index};
  has_missed |= !tally_add(&by_site, block_site(block), block_requested_size(block));
}

void reclaimed_count_classes(const struct sweep_totals *totals) {
  has_counted = true;
  size_t large_bytes = totals->reclaimed;
  for (unsigned i = 0; i <= CLASS_COUNT; i++) {
    size_t blocks = totals->reclaimed_in_class[i];
    size_t bytes = i == LARGE_CLASS ? large_bytes : blocks * class_block_size(i);
    large_bytes -= bytes;
    by_class[i].bytes += bytes - blocks * SPARE_BYTES;
    by_class[i].blocks += blocks;
  }
}

void reclaimed_forget(void) {
  if (!has_counted) return;
  tally_clear(&by_site);
  memset(by_class, 0, sizeof by_class);
  has_counted = has_missed = false;
}

static void add_row(uint32_t origin, struct record_amount amount) {
  if (!amount.blocks) return;
  batch_add_site(origin);
  batch_add(RECORD_RECLAIMED, &(struct record_reclaimed){.site = origin, .amount = amount},
            sizeof(struct record_reclaimed));
}

bool reclaimed_add_records(void) {
  for (size_t i = 0; i < tally_count(&by_site); i++)
    add_row((uint32_t)tally_rows(&by_site)[i].key, tally_rows(&by_site)[i].amount);
  for (unsigned i = 0; i <= CLASS_COUNT && !spans_have_notes(); i++)
    add_row(origin_of_class(i), by_class[i]);
  return !has_missed;
}
