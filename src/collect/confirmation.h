/* Site confirmation: decides which allocation sites are leaks. Pure logic on what each census
 * measured. The time between two censuses is a window.
 *
 * A structure is a set of unreachable blocks that one of them, its root, reaches. A program that
 * hides its blocks needs one handle for each root. doc/safety.md gives the rules and their limits.
 */
#ifndef GLEANER_COLLECT_CONFIRMATION_H
#define GLEANER_COLLECT_CONFIRMATION_H

#include "collect/word_growth.h"

enum site_status {
  SITE_UNDECIDED,
  SITE_SUSPECTED, /* The evidence suffices, but it holds too little for reclaiming to matter. */

  /* Refused in its latest window. */
  SITE_HANDLES_GROW,
  SITE_NO_NEW_STRUCTURE,
  SITE_REACHED_AGAIN,
  SITE_PAGES_ACCESSED,
  SITE_LINKS_ENCODED,

  SITE_CONFIRMED,

  /* Vetoed permanently, since the program has used an unreachable block. */
  SITE_FREED,
  SITE_REALLOCATED,
  SITE_WRITTEN,
  SITE_READ,
};

static inline bool site_status_is_veto(enum site_status status) { return status > SITE_CONFIRMED; }
static inline bool site_status_is_open(enum site_status status) { return status < SITE_CONFIRMED; }

/* What a census measures of one site. */
struct site_sample {
  size_t block_count; /* Reachable or not. */
  size_t reachable_bytes;
  size_t unreachable_count;
  size_t unreachable_bytes;
  size_t root_count;
  size_t fresh_root_count; /* Roots that no earlier collection found unreachable. */
  size_t released_count;   /* Unreachable, and from no retained block either. */
  size_t held_bytes;       /* In the structures under its roots, whatever their sites. */
};

/* What collections count during a window. */
struct site_events {
  size_t lost_count;          /* Reachable at a census, and unreachable later. */
  size_t reached_again_count; /* Retained, and reachable later. */
  bool was_accessed;          /* A page that holds only retained blocks, some of this site. */
};

/* All zero at first. */
struct site_record {
  enum site_status status;
  enum site_status logged_status;
  struct site_sample sample;
  struct site_events events;
  struct word_counter words;

  /* From earlier windows. */
  size_t previous_handle_count;
  size_t previous_block_count;
  size_t previous_unreachable_count;
  size_t max_root_count;
  size_t score;
  size_t refused_score;         /* Of the latest windows, if a container grew in step. */
  unsigned passed_window_count; /* In a row. */
  unsigned census_count;        /* That found unreachable blocks of it. */
  unsigned loss_window_count;   /* In which it lost a block that was reachable. */
  unsigned read_count;
  window_set growing_windows;  /* Those in which it needed new handles. */
  bool loses_reachable_blocks; /* In bulk, so the program holds its blocks by plain pointers. */
  bool is_proven;              /* A window has lost far more structures than handles could hold. */
  bool has_grown;              /* In the latest window. */
  bool has_new_roots;          /* The same. */
  bool has_checked_links;      /* At this census. */
};

/* What holds for all sites in a window. */
struct window {
  const struct word_growth *containers; /* At least those with any growth. */
  size_t container_count;
  size_t rise;            /* Summed over them. */
  size_t masked_rise;     /* The same. */
  size_t handle_count;    /* confirmation_count_hidden_handles, summed over all sites. */
  size_t confirmed_count; /* Sites that are confirmed or proven to leak. */
  size_t thread_count;    /* Bounds the blocks that stale or temporary pointers reach. */
  bool is_urgent;         /* Memory is about to run out, so a few large blocks must do. */
};

/* Returns how many new handles the site needs in the current window if its small structures are
 * hidden, or 0 if they cannot be, given the `rise` of all words. `record` has its new sample. */
size_t confirmation_count_hidden_handles(const struct site_record *record, size_t rise);

/* Updates `record` with the window that its `sample` and `events` describe, and clears the events.
 */
void confirmation_judge_window(struct site_record *record, const struct window *window);

/* Returns whether the site's live blocks are only the latest of many that it has lost. Their growth
 * is no sign of hidden blocks. `record` has its new sample. */
bool confirmation_is_replaced_data(const struct site_record *record, size_t thread_count);

/* The memory that reclaiming the site's blocks would release, at most. */
static inline size_t confirmation_get_weight(const struct site_record *record) {
  return max_size(record->sample.unreachable_bytes, record->sample.held_bytes);
}

/* Which suspected sites to confirm. */
struct site_selection {
  size_t min_held_bytes; /* SIZE_MAX for none. */
  bool includes_idle;
};

/* Selects nothing until suspected sites among the `count` records hold `allowance` bytes. */
struct site_selection confirmation_select(const struct site_record *records, size_t count,
                                          size_t allowance);
bool confirmation_is_selected(const struct site_record *record, struct site_selection selection);

/* Returns whether the site is suspected, and its blocks are mostly members of other sites'
 * structures. It is never selected, but is confirmed along with the sites that hold its blocks. */
bool confirmation_is_suspected_member(const struct site_record *record);

/* Discards the evidence against a site, for the reason `status`. */
void confirmation_refuse(struct site_record *record, enum site_status status);

/* Returns why the unreachable blocks of a site with `status` are retained, in static storage. */
const char *confirmation_describe(enum site_status status);

#endif
