/* Walks the records of one stream (graph/records.h). A program that scribbles on memory or is
 * killed in mid-write can leave anything there, so nothing is trusted. */
#ifndef GLEANER_REPORT_STREAM_H
#define GLEANER_REPORT_STREAM_H

#include <glib.h>
#include <stdbool.h>

#include "graph/records.h"

enum { RECORD_MOST_STRINGS = 3 };

/* One record, pointing into the stream. Its struct, frames and strings are all there. */
struct record {
  uint32_t type;
  union {
    const void *body;
    const struct record_start *start;
    const struct record_launch *launch;
    const struct record_signal_sent *signal_sent;
    const struct record_end *end;
    const struct record_module *module;
    const struct record_site *site;
    const struct record_lost *lost;
    const struct record_kept *kept;
    const struct record_checked *checked;
    const struct record_audit_finding *audit_finding;
    const struct record_audit_totals *audit_totals;
    const struct record_status *status;
    const struct record_graph *graph;
    const struct record_numbers *numbers;
    const struct record_root *root;
    const struct record_mapping *mapping;
    const struct record_reclaimed *reclaimed;
    const struct record_retention *retention;
    const struct record_retained_site *retained_site;
  };
  const struct record_frame *frames;
  const char *strings[RECORD_MOST_STRINGS];
};

struct stream {
  const struct stream_header *header; /* NULL if the bytes are too few or of another format */
  const char *next;
  const char *end;
  bool damaged; /* by more than a cut, which is how a killed writer leaves it */
};

/* `bytes` is aligned as malloc aligns, and outlives the stream and its records. */
struct stream stream_over(GBytes *bytes);

/* Gives the next record of a known type; false at the end, at a cut, or at damage. */
bool stream_next(struct stream *stream, struct record *record);

#endif
