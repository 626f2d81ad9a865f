/* Describes the site table for statistics and logs. Requires collector_lock. */
#ifndef GLEANER_COLLECT_SITE_REPORT_H
#define GLEANER_COLLECT_SITE_REPORT_H

#include "base/text.h"
#include "gleaner.h"
#include "heap/site_tags.h"
#include "sites/sites.h"

/* How many sites `status` and the statistics file list. */
enum { MAX_REPORTED_SITE_COUNT = 8 };

/* A site with unreachable blocks that is not confirmed, as of the last census. */
struct retained_site {
  site_id id;
  size_t bytes;
  size_t blocks;
  const char *reason; /* In static storage. */
  size_t frame_count;
  struct site_frame frames[GLEANER_SITE_FRAMES];
};

/* Replaces `entry`, which is all zero at first, with the next such site in descending order of
 * bytes. Returns false after the last. */
bool site_report_find_next(struct retained_site *entry);

/* Sets the counts of confirmed and vetoed sites in `stats`. */
void site_report_count_sites(struct gleaner_stats *stats);

/* Appends `frame` as MODULE+OFFSET, where the module is a file name without its directory. */
void site_report_format_frame(struct text *text, struct site_frame frame);

/* Appends the frames of `site`, innermost first. */
void site_report_format_stack(struct text *text, site_id site);

/* Appends the sites whose status has changed since the last call: their numbers by outcome, and
 * the largest few in full. */
void site_report_format_decisions(struct text *text);

#endif
