/* Sums of bytes and blocks, and their wording. */
#ifndef GLEANER_REPORT_AMOUNT_H
#define GLEANER_REPORT_AMOUNT_H

#include <glib.h>
#include <stdbool.h>

#include "graph/records.h"

static inline void amount_add(struct record_amount *sum, struct record_amount more) {
  sum->bytes += more.bytes;
  sum->blocks += more.blocks;
}

static inline bool amount_is_zero(struct record_amount amount) {
  return !amount.bytes && !amount.blocks;
}

/* By how much `amount` exceeds `base`, in each measure; never negative. */
static inline struct record_amount amount_excess(struct record_amount amount,
                                                 struct record_amount base) {
  return (struct record_amount){amount.bytes - MIN(amount.bytes, base.bytes),
                                amount.blocks - MIN(amount.blocks, base.blocks)};
}

/* For sorting, largest first. */
int amount_compare(struct record_amount a, struct record_amount b);

/* Appends "1 leak" or "1,024 leaks". */
void append_count(GString *out, uint64_t count, const char *one, const char *many);

/* Appends "1,024 bytes in 1 block". */
void append_amount(GString *out, struct record_amount amount);

/* Appends "512 bytes", "1.9 MiB" or "29 MiB". */
void append_size(GString *out, uint64_t bytes);

#endif
