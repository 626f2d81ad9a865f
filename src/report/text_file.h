/* Reading the files that people write or edit: suppressions, baselines and source code. */
#ifndef GLEANER_REPORT_TEXT_FILE_H
#define GLEANER_REPORT_TEXT_FILE_H

#include <glib.h>

/* The text of a file or pipe of at most `limit` bytes, as `text_file_decode` gives it. */
char *text_file_read(const char *path, size_t limit, GError **error);

/* Text as people save it, made into UTF-8 with "\n" line ends and no byte-order mark. `name` is for
 * errors. */
char *text_file_decode(const char *name, const char *bytes, size_t size, GError **error);

#endif
