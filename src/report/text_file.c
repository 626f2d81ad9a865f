#include "report/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "report/error.h"

static void unify_line_ends(char *text) {
  char *to = text;
  for (const char *from = text; *from; from++) {
    if (*from != '\r')
      *to++ = *from;
    else if (from[1] != '\n')
      *to++ = '\n';
  }
  *to = '\0';
}

char *text_file_decode(const char *name, const char *bytes, size_t size, GError **error) {
  static const char utf8_mark[] = "\xEF\xBB\xBF";
  g_autofree char *converted = NULL;
  if (size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2))) {
    bytes = converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, error);
    if (!converted) {
      g_prefix_error(error, "%s:1: broken UTF-16: ", name);
      return NULL;
    }
  }
  const char *nul = memchr(bytes, '\0', size);
  if (nul) {
    unsigned line = 1;
    for (const char *at = bytes; at < nul; at++) line += *at == '\n';
    (void)FAIL(error, "%s:%u: a NUL byte; save the file as UTF-8 text", name, line);
    return NULL;
  }
  char *text = g_utf8_make_valid(bytes, (gssize)size);
  /* Files joined with cat have marks in the middle too. */
  char *to = text;
  for (const char *from = text; *from;) {
    if (*from == *utf8_mark && g_str_has_prefix(from, utf8_mark))
      from += strlen(utf8_mark);
    else
      *to++ = *from++;
  }
  *to = '\0';
  unify_line_ends(text);
  return text;
}

static bool read_up_to(const char *path, size_t limit, GString *bytes, GError **error) {
  FILE *file = fopen(path, "re");
  if (!file) return FAIL(error, "%s: %s", path, g_strerror(errno));
  char chunk[BUFSIZ];
  while (bytes->len <= limit && !feof(file) && !ferror(file))
    g_string_append_len(bytes, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
  int failure = ferror(file) ? errno : 0;
  (void)fclose(file);
  if (failure) return FAIL(error, "%s: %s", path, g_strerror(failure));
  if (bytes->len <= limit) return true;
  g_autofree char *size = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
  return FAIL(error, "%s: larger than the limit of %s", path, size);
}

char *text_file_read(const char *path, size_t limit, GError **error) {
  g_autoptr(GString) bytes = g_string_new(NULL);
  if (!read_up_to(path, limit, bytes, error)) return NULL;
  return text_file_decode(path, bytes->str, bytes->len, error);
}
