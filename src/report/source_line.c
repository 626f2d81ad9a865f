#include "report/source_line.h"

#include <string.h>

#include "report/text_file.h"
#include "report/user_text.h"

enum { FILE_LIMIT = 32 << 20, LONGEST_QUOTE = 160 };

static GPtrArray *read_lines(const char *path) {
  /* Debug information can name anything, a FIFO included. */
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) return NULL;
  char *text = text_file_read(path, FILE_LIMIT, NULL);
  if (!text) return NULL;
  GPtrArray *lines = g_ptr_array_new();
  while (text) g_ptr_array_add(lines, strsep(&text, "\n"));
  return lines;
}

char *source_line(const char *path, unsigned number) {
  /* Thousands of findings may quote one large file. Kept for the life of the process. */
  static GHashTable *files;
  if (!files) files = g_hash_table_new(g_str_hash, g_str_equal);
  if (!g_hash_table_contains(files, path))
    g_hash_table_insert(files, g_strdup(path), read_lines(path));
  const GPtrArray *lines = g_hash_table_lookup(files, path);
  if (!lines || number == 0 || number > lines->len) return NULL;
  const char *line = lines->pdata[number - 1];
  g_autofree char *quote = g_strndup(line + strspn(line, " \t"), LONGEST_QUOTE);
  g_strchomp(g_strdelimit(quote, "\t", ' '));
  return *quote ? printable_copy(quote) : NULL;
}
