/* Everything that collections remember about allocation sites. It is one contiguous block of plain
 * data, so that a snapshot process can return its updated copy. Requires collector_lock; crew
 * members update counters with site_table_add. */
#ifndef GLEANER_COLLECT_SITE_TABLE_H
#define GLEANER_COLLECT_SITE_TABLE_H

#include "base/range.h"
#include "collect/confirmation.h"
#include "heap/site_tags.h"

enum { PAGE_COUNTER_COUNT = 4096, MAX_PROBE_COUNT = 16 };

/* Pages that hold only unreachable blocks, to be watched for reads. */
struct probe_target {
  struct range range; /* Empty if unused. */
  site_id site;       /* Of its first block. */
  bool is_mixed;      /* Other sites have blocks there too. */
};

struct site_table {
  size_t record_count;
  size_t census_count;
  size_t queue_bytes; /* In long structures under old retained blocks, at the last census. */
  unsigned queue_growth_count; /* Censuses in a row at which that had grown. */
  struct probe_target probe_targets[MAX_PROBE_COUNT];
  window_set filling_windows; /* Those in which nearly empty pages were filled. */
  struct word_counter total_words;
  struct word_counter page_words[PAGE_COUNTER_COUNT]; /* By page number, modulo their count. */
  struct site_record records[];                       /* By site id. */
};

/* NULL until site_table_prepare has succeeded. */
extern INTERNAL struct site_table *site_table;

/* Adds records for the ids assigned so far. Returns false if there is no memory. */
bool site_table_prepare(void);

/* The table's memory; empty if there is none. */
struct range site_table_get_range(void);

/* Ids that were assigned after the last site_table_prepare share the record of SITE_ID_NONE. */
static inline struct site_record *site_table_get_record(site_id site) {
  return &site_table->records[site < site_table->record_count ? site : SITE_ID_NONE];
}

/* Needs no lock once the table exists. */
static inline bool site_table_is_vetoed(site_id site) {
  return site_status_is_veto(
      __atomic_load_n(&site_table_get_record(site)->status, __ATOMIC_RELAXED));
}

/* Makes `status`, a veto, the site's status unless it has one. */
void site_table_veto(site_id site, enum site_status status);

/* NOLINTNEXTLINE(readability-non-const-parameter): the check overlooks the builtin. */
static inline void site_table_add(size_t *counter, size_t amount) {
  if (amount) __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

#endif
