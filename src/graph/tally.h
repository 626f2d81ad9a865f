/* Amounts summed by key, so that a report grows with the number of stacks and not of blocks.
 *
 *   static struct tally lost = TALLY_INITIALIZER;
 */
#ifndef GLEANER_GRAPH_TALLY_H
#define GLEANER_GRAPH_TALLY_H

#include "graph/records.h"
#include "os/table.h"

struct tally_row {
  uint64_t key;
  struct record_amount amount;
};

struct tally {
  struct table index; /* From one more than a key to its row. */
  struct region rows;
};

#define TALLY_INITIALIZER                                                                          \
  { .index.memory.limit = 16 * GIB, .rows.limit = 4 * GIB }

static inline void amount_add_block(struct record_amount *amount, size_t bytes) {
  amount->bytes += bytes;
  amount->blocks++;
}

/* Counts one block. `key` is not UINT64_MAX. Gives the row, or NULL if there is no memory. */
struct tally_row *tally_add(struct tally *tally, uint64_t key, size_t bytes);

/* In the order of their first blocks. */
static inline struct tally_row *tally_rows(const struct tally *tally) {
  return (struct tally_row *)tally->rows.base;
}

static inline size_t tally_count(const struct tally *tally) {
  return tally->rows.used / sizeof(struct tally_row);
}

void tally_clear(struct tally *tally);

#endif
