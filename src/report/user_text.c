#include "report/user_text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD, LAST_OF_BASIC_PLANE = 0xFFFF };

char *printable_copy(const char *bytes) {
  g_autofree char *valid = g_utf8_make_valid(bytes, -1);
  GString *out = g_string_sized_new(strlen(valid));
  for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
    gunichar c = g_utf8_get_char(at);
    bool unfit = g_unichar_iscntrl(c) || (c > REPLACEMENT_CHARACTER && c <= LAST_OF_BASIC_PLANE);
    g_string_append_unichar(out, unfit ? REPLACEMENT_CHARACTER : c);
  }
  return g_string_free(out, FALSE);
}

const char *printable(const char *bytes) {
  if (!bytes) return NULL;
  g_autofree char *copy = printable_copy(bytes);
  /* Not g_intern_string, which abandons its whole table each time that grows. */
  static GStringChunk *interned;
  if (!interned) interned = g_string_chunk_new(BUFSIZ);
  return g_string_chunk_insert_const(interned, copy);
}

const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *directory) {
  size_t length = strlen(directory);
  return g_str_has_prefix(path, directory) && path[length] == '/' ? path + length + 1 : NULL;
}
