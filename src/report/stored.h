/* Reading back a JSON report, of this or any earlier version. */
#ifndef GLEANER_REPORT_STORED_H
#define GLEANER_REPORT_STORED_H

#include <jansson.h>

#include "report/fingerprint.h"

/* What to expect of a report, and what to do with it. */
struct stored_form {
  const char *subcommand; /* that writes it */
  const char *lists[2];   /* the keys of its entries; the first has to be there */
  bool (*read_entry)(void *context, const json_t *entry, GError **error);
};

/* `text` is as text_file.h decodes it. An error starts with `file`. */
bool stored_parse(const struct stored_form *form, void *context, const char *file, const char *text,
                  GError **error);

/* The text of such a file, for g_free. */
char *stored_text(const char *path, GError **error);

bool stored_count(const json_t *object, const char *key, bool optional, uint64_t *count,
                  GError **error);

/* Of the object's "stack", or else its "size_class". */
bool stored_fingerprint(const json_t *object, struct fingerprint *fingerprint, GError **error);

#endif
