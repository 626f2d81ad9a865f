/* Folded stacks, as flame graph tools read them: "main;load;parse 4096", weighted by bytes. */
#include "report/formats.h"
#include "report/heap/heap_root.h"

static void add_stack(GTree *lines, const struct finding *finding, const struct stack *stack,
                      uint64_t bytes) {
  GString *line = g_string_new(NULL);
  /* A root gets a tower of its own, and so does what fails nothing. */
  if (finding->kind != FINDING_LOST) {
    g_string_printf(line, "[%s]",
                    finding->root ? finding->root->label : finding_traits[finding->kind].id);
    g_strdelimit(line->str, ";", ':');
    g_string_append_c(line, ';');
  }
  if (!stack->depth) g_string_append(line, "[unknown]");
  for (size_t i = stack_useful_depth(stack); i-- > 0;) {
    size_t start = line->len;
    append_frame_name(line, stack->frames[i]);
    g_strdelimit(line->str + start, ";", ':');
    if (i) g_string_append_c(line, ';');
  }
  char *key = g_string_free(line, FALSE);
  g_tree_insert(lines, key, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(lines, key)) + bytes));
}

static int compare_lines(const void *a, const void *b, void *unused) {
  (void)unused;
  return g_strcmp0(a, b);
}

static gboolean append_line(void *stack, void *bytes, void *out) {
  g_string_append_printf(out, "%s %zu\n", (const char *)stack, GPOINTER_TO_SIZE(bytes));
  return FALSE;
}

static void add_findings(GTree *lines, const GPtrArray *findings) {
  for (guint i = 0; i < findings->len; i++) {
    const struct finding *finding = findings->pdata[i];
    if (!amount_is_zero(finding->direct))
      add_stack(lines, finding, finding->stack, finding->direct.bytes);
    for (guint j = 0; j < finding->held->len; j++) {
      const struct holding *holding = &g_array_index(finding->held, struct holding, j);
      add_stack(lines, finding, holding->stack, holding->amount.bytes);
    }
  }
}

void render_folded(const struct rendering *rendering) {
  g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, NULL);
  add_findings(lines, rendering->report->findings);
  add_findings(lines, rendering->report->unreachable);
  g_tree_foreach(lines, append_line, rendering->out);
}
