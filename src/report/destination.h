/* Where a rendered report goes: a path, "-" for standard output, or NULL for standard error. */
#ifndef GLEANER_REPORT_DESTINATION_H
#define GLEANER_REPORT_DESTINATION_H

#include <glib.h>
#include <stdbool.h>

/* Finds, before the work is done, the faults that would stop `destination_write`. */
bool destination_check(const char *path, GError **error);

/* A regular file appears whole or stays as it was. A device or pipe is written in place. */
bool destination_write(const char *path, const GString *text, GError **error);

/* Whether it is a terminal, and not a dumb one. */
bool destination_takes_escapes(const char *path);

/* The same, unless the user has declined colour. */
bool destination_wants_colour(const char *path);

#endif
