/* What one stream says about the life of its image: one program in one process. */
#ifndef GLEANER_REPORT_IMAGE_H
#define GLEANER_REPORT_IMAGE_H

#include "report/stream.h"

/* A program about to be run. */
struct launch {
  struct record_moment moment;
  const char *path;
};

/* Strings point into `bytes` and are not yet printable, except `trouble`. */
struct image {
  GBytes *bytes;
  struct record_start start;
  const char *executable;
  const char *run_as;
  const char *arguments;
  GArray *launches;     /* of struct launch, without those that failed */
  GArray *signals_sent; /* of struct record_moment */
  const char *trouble;  /* why it could not be checked, or NULL */
  bool checked;         /* at least once */
  bool has_begun_graph;
  bool has_graph; /* a whole one */
  bool ended;
  struct record_checked last_check;
  struct record_audit_totals audit;
};

/* Takes a reference to `bytes`. Gives NULL for a stream that stops before it names its image, and
 * sets `error` too if that is through damage. */
struct image *image_read(GBytes *bytes, GError **error);
/* The same for a whole file, which must not shrink afterwards. */
struct image *image_map(int descriptor, GError **error);
void image_free(struct image *image);

bool same_process(const struct record_moment *a, const struct record_moment *b);

/* Its arguments, or else its name; printable. */
const char *image_command(const struct image *image);

/* Whether it gave way to another program by exec. */
bool image_was_replaced(const struct image *image);

#endif
