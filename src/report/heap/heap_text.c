#include "report/heap/heap_text.h"

#include "report/colour.h"
#include "report/heap/heap_root.h"
#include "report/user_text.h"

/* Frames are counted from the one to blame. */
enum { MOST_FRAMES = 6, MOST_HOLDINGS = 5, MOST_ROOTS = 10, STACK_INDENT = 4, SIZE_COLUMN = 10 };

enum measure { WHOLE, GROWTH, LED_TO };

/* "3,000 blocks from add_session (cache.c:41), 29 MiB" */
static void append_blocks(GString *out, const struct stack *stack, struct record_amount amount,
                          enum measure measure) {
  static const char *const before_size[] = {
      [WHOLE] = ", ", [GROWTH] = ", +", [LED_TO] = ", leading to "};
  bool are_new = measure == GROWTH;
  const struct frame *culprit = stack_culprit(stack);
  append_count(out, amount.blocks, are_new ? "more block" : "block",
               are_new ? "more blocks" : "blocks");
  g_string_append(out, stack->size_class ? " of " : " from ");
  append_frame_name(out, culprit);
  if (culprit->file)
    g_string_append_printf(out, " (%s:%u)", base_name(culprit->file), culprit->line);
  else if (culprit->function && culprit->module)
    g_string_append_printf(out, " (%s)", base_name(culprit->module));
  g_string_append(out, before_size[measure]);
  append_size(out, amount.bytes);
}

void append_retainer_headline(GString *out, const struct finding *finding) {
  g_string_append_printf(out, "%s -> ", finding->root->label);
  struct record_amount amount = {finding_total(finding).bytes, finding->direct.blocks};
  append_blocks(out, finding->stack, amount, finding->whole ? GROWTH : WHOLE);
  if (!finding->whole) return;
  g_string_append(out, " (now ");
  append_count(out, finding->whole->direct.blocks, "block, ", "blocks, ");
  append_size(out, finding_total(finding->whole).bytes);
  g_string_append_c(out, ')');
}

static void append_holding_line(GString *out, const char *verb, struct holding holding,
                                enum measure measure) {
  g_string_append_printf(out, "  %s ", verb);
  append_blocks(out, holding.stack, holding.amount, measure);
  g_string_append_c(out, '\n');
}

static void append_held(GString *out, const struct finding *finding) {
  struct record_amount rest = {0};
  for (guint i = 0; i < finding->held->len; i++) {
    struct holding holding = g_array_index(finding->held, struct holding, i);
    if (i < MOST_HOLDINGS)
      append_holding_line(out, "holding", holding, finding->whole ? GROWTH : WHOLE);
    else
      amount_add(&rest, holding.amount);
  }
  if (amount_is_zero(rest)) return;
  g_string_append(out, "  and ");
  append_count(out, rest.blocks, "other block, ", "other blocks, ");
  append_size(out, rest.bytes);
  g_string_append_c(out, '\n');
}

void append_retainer_details(const struct rendering *rendering, const struct finding *finding) {
  GString *out = rendering->out;
  for (guint i = 0; i < finding->path->len; i++)
    append_holding_line(out, "through", g_array_index(finding->path, struct holding, i), LED_TO);
  append_held(out, finding);
  const struct finding *whole = finding->whole ? finding->whole : finding;
  if (whole->rival) {
    g_string_append(out, "  ");
    append_size(out, whole->shared.bytes);
    g_string_append_printf(out, " of it is also reached from other roots, such as %s\n",
                           whole->rival->label);
  }
  if (finding->stack->size_class) return;
  g_string_append_printf(out, "  from %s:\n", allocator_name(finding->stack->allocator));
  size_t depth = stack_useful_depth(finding->stack);
  size_t shown = MIN(depth, stack_culprit_position(finding->stack) + MOST_FRAMES);
  append_stack(rendering, finding->stack, shown, STACK_INDENT);
  if (depth > shown) g_string_append_printf(out, "%*s...\n", STACK_INDENT, "");
}

static void append_root(const struct rendering *rendering, const struct heap_root *root) {
  GString *out = rendering->out;
  g_autoptr(GString) size = g_string_new(NULL);
  append_size(size, root_total(root).bytes);
  g_string_append_printf(out, "  %*s  %s", SIZE_COLUMN, size->str, root->label);
  if (rendering->report->processes_checked > 1)
    g_string_append_printf(out, " of process %" G_GUINT64_FORMAT, root->pid);
  g_string_append(out, ", ");
  append_count(out, root_total(root).blocks, "block", "blocks");
  if (root->shared.blocks) {
    g_string_append(out, "; ");
    append_size(out, root->shared.bytes);
    g_string_append(out, " shared with other roots");
  }
  g_string_append_c(out, '\n');
}

static struct record_amount total_from(const GPtrArray *findings, guint first) {
  struct record_amount total = {0};
  for (guint i = first; i < findings->len; i++)
    amount_add(&total, finding_total(findings->pdata[i]));
  return total;
}

void append_heap_overview(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  GString *out = rendering->out;
  guint listed = report_listed_findings(report);
  if (listed < report->findings->len) {
    g_string_append(out, "and ");
    append_size(out, total_from(report->findings, listed).bytes);
    g_string_append(out, " in ");
    append_count(out, report->findings->len - listed, "smaller entry", "smaller entries");
    g_string_append(out, " (see --top)\n\n");
  }
  const GPtrArray *roots = report->heap.roots;
  if (report->has_baseline || !roots->len || !root_total(roots->pdata[0]).blocks) return;
  set_colour(rendering, BOLD);
  g_string_append(out, "The roots that hold the most:");
  set_colour(rendering, PLAIN);
  g_string_append_c(out, '\n');
  for (guint i = 0; i < MIN(roots->len, MOST_ROOTS) && root_total(roots->pdata[i]).blocks; i++)
    append_root(rendering, roots->pdata[i]);
  g_string_append_c(out, '\n');
}

void append_heap_verdict(GString *out, const struct report *report) {
  if (report->has_baseline && report->findings->len) {
    append_size(out, total_from(report->findings, 0).bytes);
    g_string_append(out, " of growth; ");
  } else if (report->has_baseline) {
    g_string_append(out, "nothing has grown; ");
  }
  append_size(out, report->heap.reachable.bytes);
  g_string_append(out, " in ");
  append_count(out, report->heap.reachable.blocks, "block reachable", "blocks reachable");
  if (report->has_baseline) {
    g_string_append(out, ", against ");
    append_size(out, report->heap.earlier.bytes);
    g_string_append(out, " in the baseline");
  }
  if (!report->heap.unreachable.blocks) return;
  g_string_append(out, "; ");
  append_size(out, report->heap.unreachable.bytes);
  g_string_append(out, " unreachable");
}
