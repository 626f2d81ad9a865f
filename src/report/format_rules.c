/* Suppressions that hide the findings of a report, for Gleaner and for the peer whose language they
 * are in. */
#include "report/formats.h"
#include "report/rules.h"
#include "report/user_text.h"

/* Valgrind's default --num-callers, the allocator included. It ignores frames beyond. */
enum { VALGRIND_FRAMES = 12 };

/* Neither language can escape a character, so a wildcard stands in for each that would be misread.
 */
static void append_pattern(GString *out, const char *name, const char *special, char wildcard) {
  size_t start = out->len;
  g_string_append(out, name);
  g_strdelimit(out->str + start, special, wildcard);
  if (out->len == start) return;
  if (out->str[start] == ' ') out->str[start] = wildcard;
  if (out->str[out->len - 1] == ' ') out->str[out->len - 1] = wildcard;
}

static void append_valgrind_rule(GString *out, const struct finding *finding) {
  const struct stack *stack = finding->stack;
  const struct frame *culprit = stack_culprit(stack);
  g_string_append_printf(out, "{\n   %s", finding_traits[finding->kind].id);
  if (culprit && culprit->function) g_string_append_printf(out, " in %s", culprit->function);
  const char *kind = finding->kind == FINDING_POSSIBLY_LOST     ? "possible"
                     : finding->kind == FINDING_STILL_REACHABLE ? "reachable"
                                                                : "definite";
  g_string_append_printf(out, "\n   Memcheck:Leak\n   match-leak-kinds: %s\n   fun:%s\n", kind,
                         valgrind_allocator_name(stack->allocator));
  size_t depth = MIN(stack_useful_depth(stack), VALGRIND_FRAMES - 1);
  for (size_t i = 0; i < depth; i++) {
    const struct frame *frame = stack->frames[i];
    if (frame->symbol) {
      g_string_append(out, "   fun:");
      /* Valgrind knows an inlined function only by the name in the source. */
      bool is_unlinked = frame->inlined && frame->debug_name;
      append_pattern(out, is_unlinked ? frame->debug_name : frame->symbol, "*@", '?');
    } else {
      g_string_append(out, frame->module ? "   obj:*/" : "   obj:*");
      if (frame->module) append_pattern(out, base_name(frame->module), "*", '?');
    }
    g_string_append_c(out, '\n');
  }
  g_string_append(out, "}\n");
}

static void append_sanitizer_rule(GString *out, const struct finding *finding) {
  const struct frame *culprit = stack_culprit(finding->stack);
  /* A rule matches any frame, and this one is on every stack of its thread. */
  if (culprit->function &&
      stack_culprit_position(finding->stack) + 1 == stack_useful_depth(finding->stack)) {
    g_string_append_printf(out,
                           "# No rule for %s: it would hide every leak beneath it. "
                           "--suppression-syntax=valgrind can name this one alone.\n",
                           culprit->function);
    return;
  }
  g_string_append(out, culprit->function ? "leak:^" : culprit->module ? "leak:/" : "leak:^");
  append_pattern(out,
                 culprit->function ? culprit->function
                 : culprit->module ? base_name(culprit->module)
                                   : "<unknown module>",
                 "$#", '*');
  g_string_append(out, "$\n");
}

static void render_rules(const struct rendering *rendering,
                         void (*append_rule)(GString *, const struct finding *)) {
  const GPtrArray *findings = rendering->report->findings;
  g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < findings->len; i++) {
    const struct finding *finding = findings->pdata[i];
    /* Its rule would be the allocator alone, and hide everything. */
    if (!finding->stack->depth || finding->stack->size_class) continue;
    g_autoptr(GString) rule = g_string_new(NULL);
    const struct frame *culprit = stack_culprit(finding->stack);
    if (!culprit->function && culprit->module)
      g_string_append_printf(rule,
                             "# %s has no symbols, so this rule can hide its other leaks too.\n",
                             base_name(culprit->module));
    append_rule(rule, finding);
    if (g_hash_table_add(written, g_strdup(rule->str))) g_string_append(rendering->out, rule->str);
  }
}

void render_valgrind_rules(const struct rendering *rendering) {
  render_rules(rendering, append_valgrind_rule);
}

void render_sanitizer_rules(const struct rendering *rendering) {
  render_rules(rendering, append_sanitizer_rule);
}
