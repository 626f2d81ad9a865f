/* What the writers of JSON share. */
#ifndef GLEANER_REPORT_JSON_VALUES_H
#define GLEANER_REPORT_JSON_VALUES_H

#include <glib.h>
#include <jansson.h>

#include "report/frame.h"

/* Indented, and with a newline. Consumes `value`. */
void append_json(GString *out, json_t *value);

/* A table from pointers to json_t, which it owns. */
GHashTable *json_cache_new(void);

/* Saturates, since Jansson's integers are signed. */
json_t *count_json(uint64_t count);

void set_count(json_t *object, const char *key, uint64_t count);

/* Sets PREFIXbytes and PREFIXblocks. */
void set_amount(json_t *object, const char *prefix, struct record_amount amount);

/* Returns a new object with the fields that doc/reports.md lists for a frame. */
json_t *create_frame_json(const struct frame *frame);

#endif
