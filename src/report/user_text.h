/* Where text from outside (symbols, paths, arguments) enters a report. */
#ifndef GLEANER_REPORT_USER_TEXT_H
#define GLEANER_REPORT_USER_TEXT_H

#include <glib.h>

/* A copy with U+FFFD for invalid UTF-8, control characters and whatever XML forbids. Every string
 * in a report has passed through here, so a format need only escape its own syntax. */
char *printable_copy(const char *bytes);

/* The same, interned for the life of the process. NULL stays NULL. */
const char *printable(const char *bytes);

/* What follows the last slash. */
const char *base_name(const char *path);

/* What follows `directory` and a slash in `path`, or NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *directory);

#endif
