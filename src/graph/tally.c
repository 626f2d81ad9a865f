#include "graph/tally.h"

struct tally_row *tally_add(struct tally *tally, uint64_t key, size_t bytes) {
  struct tally_row *row = (struct tally_row *)table_get(&tally->index, key + 1);
  if (!row) {
    row = region_append(&tally->rows, sizeof *row);
    if (!row) return NULL;
    *row = (struct tally_row){.key = key};
    if (!table_put(&tally->index, key + 1, (uintptr_t)row)) return NULL;
  }
  amount_add_block(&row->amount, bytes);
  return row;
}

void tally_clear(struct tally *tally) {
  table_clear(&tally->index);
  region_reset(&tally->rows, 0);
}
