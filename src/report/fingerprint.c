#include "report/fingerprint.h"

#include <string.h>

#include "report/user_text.h"

/* "libfoo" for /usr/lib/libfoo.so.1.2, and "test" for libtool's .libs/lt-test. */
static char *module_stem(const struct frame *frame) {
  const char *name = frame->module ? base_name(frame->module) : "";
  if (g_str_has_prefix(name, "lt-")) name += strlen("lt-");
  const char *suffix = strstr(name, ".so");
  return suffix ? g_strndup(name, (size_t)(suffix - name)) : g_strdup(name);
}

/* "make" for ns::Widget::make<int>(char const*) const. An inlined C++ function may have no fuller
 * name, and what is inlined changes from build to build. */
static char *bare_name(const char *function) {
  GString *name = g_string_new(NULL);
  int nesting = 0;
  bool finished = false;
  for (const char *at = function; *at; at++) {
    if (strchr("(<[{", *at)) {
      finished |= !nesting++ && *at == '(';
    } else if (strchr(")>]}", *at)) {
      nesting -= nesting > 0;
    } else if (!nesting && (*at == ':' || (*at == ' ' && !finished))) {
      g_string_truncate(name, 0);
      finished = false;
    } else if (!nesting && !finished) {
      g_string_append_c(name, *at);
    }
  }
  return g_string_free(name, FALSE);
}

static char *describe(const struct frame *frame, bool with_place) {
  if (frame_is_in_system_library(frame)) return module_stem(frame);
  g_autofree char *name = frame->function ? bare_name(frame->function) : module_stem(frame);
  if (!with_place) return g_steal_pointer(&name);
  uint64_t place = frame->line ? frame->line : frame->offset;
  return g_strdup_printf("%s:%" G_GUINT64_FORMAT, name, place);
}

enum detail { OUTLINE, FUNCTIONS, PLACES };

static char *digest(const struct stack *stack, enum detail detail) {
  if (stack->size_class) return g_strdup(stack->size_class);
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  size_t depth = stack_useful_depth(stack);
  for (size_t i = 0; i < depth; i++) {
    if (detail == OUTLINE && stack->frames[i]->inlined) continue;
    char *step = describe(stack->frames[i], detail == PLACES);
    if (!g_hash_table_contains(seen, step))
      g_checksum_update(sum, (const guchar *)step, (gssize)strlen(step) + 1);
    g_hash_table_add(seen, step);
  }
  return g_strdup(g_checksum_get_string(sum));
}

struct fingerprint fingerprint_of(const struct stack *stack) {
  return (struct fingerprint){.functions = digest(stack, FUNCTIONS),
                              .outline = digest(stack, OUTLINE),
                              .has_lines = stack->depth && stack_culprit(stack)->line,
                              .places = digest(stack, PLACES)};
}

void fingerprint_clear(struct fingerprint *fingerprint) {
  g_free(fingerprint->functions);
  g_free(fingerprint->outline);
  g_free(fingerprint->places);
}
