#include "report/rules.h"

#include <string.h>

#include "report/error.h"
#include "report/text_file.h"
#include "report/user_text.h"

enum { FILE_LIMIT = 16 << 20, QUOTED_CHARACTERS = 60 };

struct parser {
  const char *file;
  const char *rest;
  unsigned line_number;
  char *line; /* trimmed and printable; NULL at the end */
  GError **error;
};

static void clear_step(void *data) {
  struct step *step = data;
  if (step->glob) g_pattern_spec_free(step->glob);
}

static void free_rule(void *data) {
  struct rule *rule = data;
  if (rule->steps) g_array_unref(rule->steps);
  g_strfreev(rule->pieces);
  g_free(rule->file);
  g_free(rule->name);
  g_free(rule);
}

GPtrArray *rules_new(void) { return g_ptr_array_new_with_free_func(free_rule); }

/* Moves to the next line that is neither blank nor a comment. */
static bool advance(struct parser *parser) {
  g_clear_pointer(&parser->line, g_free);
  while (*parser->rest && !parser->line) {
    size_t length = strcspn(parser->rest, "\n");
    g_autofree char *line = g_strndup(parser->rest, length);
    parser->rest += length + (parser->rest[length] == '\n');
    parser->line_number++;
    g_strstrip(line);
    if (*line && *line != '#') parser->line = printable_copy(g_strdelimit(line, "\t", ' '));
  }
  return parser->line;
}

static bool refuse(const struct parser *parser, const char *expected) {
  if (!parser->line)
    return FAIL(parser->error, "%s:%u: expected %s, but the file ends", parser->file,
                parser->line_number, expected);
  g_autofree char *quoted =
      g_utf8_substring(parser->line, 0, MIN(g_utf8_strlen(parser->line, -1), QUOTED_CHARACTERS));
  return FAIL(parser->error, "%s:%u: expected %s, found '%s'", parser->file, parser->line_number,
              expected, quoted);
}

static bool is_line(const struct parser *parser, const char *text) {
  return parser->line && !strcmp(parser->line, text);
}

/* What follows "keyword:", in any letter case and less any blanks; else NULL. */
static char *value_of(const struct parser *parser, const char *keyword) {
  size_t length = strlen(keyword);
  if (!parser->line || g_ascii_strncasecmp(parser->line, keyword, length) != 0) return NULL;
  char *colon = parser->line + length + strspn(parser->line + length, " ");
  return *colon == ':' ? colon + 1 + strspn(colon + 1, " ") : NULL;
}

static struct rule *add_rule(GPtrArray *rules, const struct parser *parser, const char *name,
                             unsigned line) {
  struct rule *rule = g_new(struct rule, 1);
  *rule = (struct rule){g_strdup(name), printable_copy(parser->file), line, LEAK_ANY_KIND, 0, 0};
  g_ptr_array_add(rules, rule);
  return rule;
}

static bool parse_sanitizer_rule(GPtrArray *rules, struct parser *parser, char *pattern) {
  /* Alone, it would leave the empty pattern, which hides every leak. */
  if (*pattern == '#') return refuse(parser, "a pattern after 'leak:'");
  char *comment = strstr(pattern, " #");
  if (comment) *comment = '\0';
  g_strchomp(pattern);
  struct rule *rule = add_rule(rules, parser, parser->line, parser->line_number);
  bool at_start = *pattern == '^';
  char *end = strchr(pattern, '$');
  if (end) *end = '\0';
  g_autofree char *glob =
      g_strconcat(at_start ? "" : "*", pattern + at_start, end ? "" : "*", NULL);
  rule->pieces = g_strsplit(glob, "*", -1);
  return true;
}

static bool is_word(char *text, const char *word) {
  return !g_ascii_strcasecmp(g_strstrip(text), word);
}

/* Reads "Memcheck,OtherTool:Leak". */
static bool parse_type(struct parser *parser, bool *is_leak) {
  g_auto(GStrv) halves = parser->line ? g_strsplit(parser->line, ":", 2) : NULL;
  if (!halves || !halves[1] || value_of(parser, "fun") || value_of(parser, "obj") ||
      value_of(parser, "src") || value_of(parser, "match-leak-kinds"))
    return refuse(parser, "the entry's name and then its type, such as 'Memcheck:Leak'");
  g_auto(GStrv) tools = g_strsplit(halves[0], ",", -1);
  bool for_memcheck = false;
  for (char **tool = tools; *tool; tool++) for_memcheck |= is_word(*tool, "Memcheck");
  *is_leak = for_memcheck && is_word(halves[1], "Leak");
  if (!for_memcheck || *is_leak) return true;
  /* A misspelt "Leak" must not pass for one of these. */
  static const char others[] = "^(Param|CoreMem|Free|Overlap|Mempool|User|Jump|Cond|FishyValue|"
                               "ReallocZero|BadAlign|BadSize|SizeMismatch|AlignMismatch|"
                               "(Addr|Value)[0-9]+)$";
  return g_regex_match_simple(others, g_strstrip(halves[1]), G_REGEX_CASELESS, 0) ||
         refuse(parser, "a type of Memcheck error, such as 'Memcheck:Leak'");
}

static bool parse_kinds(struct parser *parser, const char *list, unsigned *kinds) {
  static const struct {
    const char *word;
    unsigned kinds;
  } names[] = {{"definite", LEAK_DEFINITE}, {"indirect", LEAK_INDIRECT},
               {"possible", LEAK_POSSIBLE}, {"reachable", LEAK_REACHABLE},
               {"all", LEAK_ANY_KIND},      {"none", 0}};
  static const char expected[] = "leak kinds (definite, indirect, possible, reachable, all, none)";
  g_auto(GStrv) words = g_strsplit(list, ",", -1);
  *kinds = 0;
  for (char **word = words; *word; word++) {
    size_t i = 0;
    while (i < G_N_ELEMENTS(names) && !is_word(*word, names[i].word)) i++;
    if (i == G_N_ELEMENTS(names)) return refuse(parser, expected);
    *kinds |= names[i].kinds;
  }
  return *words || refuse(parser, expected);
}

static bool parse_step(struct parser *parser, struct step *step) {
  *step = (struct step){.kind = STEP_ANY_FRAMES};
  if (is_line(parser, "...")) return true;
  char *glob;
  if ((glob = value_of(parser, "fun"))) {
    step->kind = STEP_FUNCTION;
    glob[strcspn(glob, "@")] = '\0'; /* Symbols here have no version. */
  } else if ((glob = value_of(parser, "obj"))) {
    step->kind = STEP_OBJECT;
  } else if ((glob = value_of(parser, "src"))) {
    step->kind = STEP_SOURCE;
    char *colon = strrchr(glob, ':');
    guint64 line = 0;
    if (colon && !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT, &line, NULL))
      return refuse(parser, "'src:FILE' or 'src:FILE:LINE'");
    if (colon) *colon = '\0';
    step->line = (unsigned)line;
  } else {
    return refuse(parser, "a frame (fun:, obj:, src: or ...) or '}'");
  }
  step->glob = g_pattern_spec_new(glob);
  return true;
}

static bool parse_leak_body(struct rule *rule, struct parser *parser) {
  rule->steps = g_array_new(FALSE, FALSE, sizeof(struct step));
  g_array_set_clear_func(rule->steps, clear_step);
  const char *kinds = value_of(parser, "match-leak-kinds");
  if (kinds) {
    if (!parse_kinds(parser, kinds, &rule->kinds)) return false;
    advance(parser);
  }
  bool names_a_frame = false;
  for (; !is_line(parser, "}"); advance(parser)) {
    struct step step;
    if (!parse_step(parser, &step)) return false;
    g_array_append_val(rule->steps, step);
    names_a_frame |= step.kind != STEP_ANY_FRAMES;
  }
  return names_a_frame || refuse(parser, "at least one frame other than '...'");
}

/* From the opening brace to the closing one. */
static bool parse_valgrind_entry(GPtrArray *rules, struct parser *parser) {
  unsigned first_line = parser->line_number;
  if (!advance(parser) || is_line(parser, "}")) return refuse(parser, "the entry's name");
  g_autofree char *name = g_strdup(parser->line);
  bool is_leak = false;
  advance(parser);
  if (!parse_type(parser, &is_leak)) return false;
  advance(parser);
  if (is_leak) return parse_leak_body(add_rule(rules, parser, name, first_line), parser);
  while (parser->line && !is_line(parser, "}") && !is_line(parser, "{")) advance(parser);
  return is_line(parser, "}") || refuse(parser, "'}'");
}

bool rules_parse(GPtrArray *rules, const char *file, const char *text, GError **error) {
  struct parser parser = {.file = file, .rest = text, .error = error};
  bool sound = true;
  while (sound && advance(&parser)) {
    char *pattern = value_of(&parser, "leak");
    if (pattern)
      sound = parse_sanitizer_rule(rules, &parser, pattern);
    else if (is_line(&parser, "{"))
      sound = parse_valgrind_entry(rules, &parser);
    else
      sound = refuse(&parser, "'leak:PATTERN' (LeakSanitizer) or '{' (Valgrind)");
  }
  g_free(parser.line);
  return sound;
}

bool rules_load(GPtrArray *rules, const char *path, GError **error) {
  g_autofree char *text = text_file_read(path, FILE_LIMIT, error);
  return text && rules_parse(rules, path, text, error);
}
