#include "report/formats.h"

#include <string.h>

#include "report/user_text.h"

const struct format formats[] = {
    {"text", ".txt", render_text},
    {"json", ".json", render_json},
    {"sarif", ".sarif", render_sarif},
    {"junit", ".xml", render_junit},
    {"html", ".html", render_html},
    {"folded", ".folded", render_folded},
    {0},
};

const struct format *format_named(const char *name) {
  for (const struct format *format = formats; format->name; format++)
    if (!g_ascii_strcasecmp(name, format->name)) return format;
  return NULL;
}

const struct format *format_for_file(const char *path) {
  g_autofree char *name = g_ascii_strdown(base_name(path), -1);
  if (g_str_has_suffix(name, ".sarif.json")) return format_named("sarif");
  for (const struct format *format = formats; format->name; format++)
    if (g_str_has_suffix(name, format->extension)) return format;
  return formats;
}
