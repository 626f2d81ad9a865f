#include "base/options.h"

#include <string.h>

#define FIELD(member)                                                                              \
  .offset = offsetof(struct options, member), .size = sizeof(((struct options *)0)->member)

const struct option_row option_table[] = {
    {"mode", OPTION_CHOICE, "collect|leaks|audit", FIELD(mode),
     .help = "leaks: report lost blocks at exit; audit: report blocks that the program uses after "
             "they were judged dead; only collect reclaims anything"},
    {"free", OPTION_CHOICE, "now|safe", FIELD(holds_frees),
     .help = "safe: in collect mode, a freed block stays intact until nothing points to it"},
    {"reclaim", OPTION_CHOICE, "yes|all|no|force", FIELD(reclaim),
     .help = "yes: reclaim unreachable blocks from allocation sites that are confirmed leaks; "
             "all: from any site; no: none; force: all, even where a safety check would decline"},
    {"every", OPTION_SIZE, "SIZE", FIELD(every),
     .help = "also collect each time SIZE (64K, 8M, 1G) has been allocated, freed or not"},
    {"pause", OPTION_CHOICE, "whole|short", FIELD(pauses_briefly),
     .help = "short: mark while the program runs, at some cost in time and memory"},
    {"stacks", OPTION_CHOICE, "no|yes", FIELD(stacks),
     .help = "record allocation stacks in collect mode too"},
    {"stats", OPTION_FILE, "FILE", FIELD(stats),
     .help = "write statistics as JSON at exit; %p in FILE is the process id"},
    {"log", OPTION_FILE, "FILE|syslog", FIELD(log), .keyword = "syslog",
     .help = "where notices go, instead of standard error"},
    {"verbose", OPTION_CHOICE, "no|yes", FIELD(verbose),
     .help = "log one line for each collection, with its decisions about allocation sites"},
    {"show", OPTION_CHOICE, "lost|possible|reachable", FIELD(show),
     .help = "list in a leak report also the blocks that are possibly lost, or those and the ones "
             "still reachable; neither fails a check"},
    {"records", OPTION_FILE, "DIRECTORY", FIELD(records)},
    {"graph", OPTION_CHOICE, "no|yes", FIELD(ends_with_graph)},
    {0},
};

/* Of a faulty word, a message repeats no more than this, to leave room for the valid ones. */
enum { QUOTED_LENGTH = 64 };

static int lower(char character) {
  return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static bool is_blank(char character) { return character && strchr(" \t\r\n", character); }

/* Whether `string` is, in any letter case, the lower-case word that ends at '|' or NUL. */
static bool is_word(const char *string, const char *word) {
  for (; *word && *word != '|'; word++, string++)
    if (lower(*string) != *word) return false;
  return !*string;
}

static bool set_choice(void *field, const struct option_row *row, const char *value) {
  const char *word = row->values;
  unsigned index = 0;
  for (; !is_word(value, word); word++, index++) {
    word = strchr(word, '|');
    if (!word) return false;
  }
  if (row->size == sizeof(bool))
    *(bool *)field = index != 0;
  else
    *(unsigned *)field = index;
  return true;
}

static bool set_size(size_t *field, const char *value) {
  static const char units[] = "kmgt";
  if (*value < '0' || *value > '9') return false;
  size_t size = text_read_number(&value, 10);
  const char *unit = *value ? strchr(units, lower(*value)) : NULL;
  if (unit) {
    if (__builtin_mul_overflow(size, KIB << (10 * (unit - units)), &size)) return false;
    value++;
  }
  if (*value && !is_word(value, "b") && !(unit && is_word(value, "ib"))) return false;
  if (size > PTRDIFF_MAX) return false;
  *field = size;
  return true;
}

static bool set_file(char *field, const struct option_row *row, const char *value) {
  if (row->keyword && is_word(value, row->keyword)) value = row->keyword;
  size_t length = strlen(value);
  if (length >= row->size) return false;
  memcpy(field, value, length + 1);
  return true;
}

bool options_set(struct options *options, const struct option_row *row, const char *value,
                 struct text *error) {
  void *field = (char *)options + row->offset;
  const char *valid = row->values;
  switch (row->kind) {
  case OPTION_CHOICE:
    if (set_choice(field, row, value)) return true;
    break;
  case OPTION_SIZE:
    if (set_size(field, value)) return true;
    valid = "a size such as 4096, 64K, 8M or 1G";
    break;
  case OPTION_FILE:
    if (set_file(field, row, value)) return true;
    valid = "a shorter path";
    break;
  }
  text_format(error, "invalid value '%.*s' for option '%s'; expected %s", QUOTED_LENGTH, value,
              row->name, valid);
  return false;
}

/* Copies up to the end or the first unescaped character of `stops`, and gives that place. */
static const char *read_word(const char *at, const char *stops, struct text *word) {
  while (is_blank(*at)) at++;
  size_t kept = 0;
  for (; *at && !strchr(stops, *at); at++) {
    bool escaped = *at == '\\' && at[1];
    at += escaped;
    text_append(word, at, 1);
    if (escaped || !is_blank(*at)) kept = word->length;
  }
  word->bytes[kept] = '\0';
  return at;
}

static const struct option_row *find_row(const char *key, struct text *error) {
  for (const struct option_row *row = option_table; row->name; row++)
    if (is_word(key, row->name)) return row;
  text_format(error, "unknown option '%s'; the options are", key);
  for (const struct option_row *row = option_table; row->help; row++)
    text_format(error, "%s %s", row == option_table ? "" : ",", row->name);
  return NULL;
}

bool options_parse(struct options *options, const char *text, struct text *error) {
  char key_storage[QUOTED_LENGTH + 1];
  char value_storage[PATH_MAX + 1]; /* A value that was cut is still too long for any field. */
  for (const char *at = text; at && *at; at += *at == ':') {
    struct text key = text_over(key_storage, sizeof key_storage);
    at = read_word(at, "=:", &key);
    if (!key.length && *at != '=') continue;
    const struct option_row *row = find_row(key.bytes, error);
    if (!row) return false;
    if (*at != '=') {
      text_format(error, "option '%s' needs a value: %s=%s", row->name, row->name, row->values);
      return false;
    }
    struct text value = text_over(value_storage, sizeof value_storage);
    at = read_word(at + 1, ":", &value);
    if (!options_set(options, row, value.bytes, error)) return false;
  }
  return true;
}

static void append_choice(struct text *list, const void *field, const struct option_row *row) {
  unsigned index = row->size == sizeof(bool) ? *(const bool *)field : *(const unsigned *)field;
  const char *word = row->values;
  for (; index; index--) word += strcspn(word, "|") + 1;
  text_append(list, word, strcspn(word, "|"));
}

static void append_escaped(struct text *list, const char *value) {
  for (const char *at = value; *at; at++) {
    bool at_edge = at == value || !at[1];
    if (*at == ':' || *at == '\\' || (at_edge && is_blank(*at))) text_append(list, "\\", 1);
    text_append(list, at, 1);
  }
}

static bool is_default(const char *field, const struct option_row *row) {
  static const size_t zero;
  return row->kind == OPTION_FILE ? !*field : memcmp(field, &zero, row->size) == 0;
}

void options_format(const struct options *options, struct text *list) {
  for (const struct option_row *row = option_table; row->name; row++) {
    const void *field = (const char *)options + row->offset;
    if (is_default(field, row)) continue;
    text_format(list, "%s%s=", list->length ? ":" : "", row->name);
    switch (row->kind) {
    case OPTION_CHOICE:
      append_choice(list, field, row);
      break;
    case OPTION_SIZE:
      text_format(list, "%zu", *(const size_t *)field);
      break;
    case OPTION_FILE:
      append_escaped(list, field);
      break;
    }
  }
}
