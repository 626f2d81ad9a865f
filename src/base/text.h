/* Formatting and number parsing that neither allocate nor depend on the locale. */
#ifndef GLEANER_BASE_TEXT_H
#define GLEANER_BASE_TEXT_H

#include <stdarg.h>

#include "base/bits.h"

/* A string under construction in the caller's storage. It is always NUL-terminated; what does not
 * fit is dropped and sets `truncated`. */
struct text {
  char *bytes;
  size_t length;
  size_t capacity;
  bool truncated;
};

/* `capacity` is at least 1. */
struct text text_over(char *storage, size_t capacity);

void text_append(struct text *text, const char *bytes, size_t count);

/* Appends like printf. Knows %s, %.*s, %c, %d, %u, %x, %p and %%; `z` or `l` before d, u or x; and
 * a one-digit zero-padded width such as %03u. */
__attribute__((format(printf, 2, 3))) void text_format(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vformat(struct text *text, const char *format,
                                                        va_list arguments);

/* Skips blanks, reads an unsigned number in base 10 or 16 and moves the cursor past it. Gives 0 if
 * there is no digit and UINT64_MAX on overflow. */
uint64_t text_read_number(const char **cursor, unsigned base);

/* What follows `prefix` in `string`, or NULL if it does not start so. */
const char *text_after(const char *string, const char *prefix);

#endif
