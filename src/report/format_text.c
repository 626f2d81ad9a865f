/* Findings, for people. */
#include "report/colour.h"
#include "report/heap/heap_text.h"
#include "report/source_line.h"
#include "report/user_text.h"

enum { MOST_PROGRAMS_NAMED = 3, LONGEST_COMMAND = 100, HEAD_INDENT = 4, HELD_INDENT = 6 };
enum { MAX_COMPACT_FRAMES = 6, MAX_UNREACHABLE_ENTRIES = 100 };

static void append_frame(const struct rendering *rendering, const struct frame *frame,
                         bool is_culprit) {
  GString *out = rendering->out;
  set_colour(rendering, is_culprit ? BOLD : frame_is_in_system_library(frame) ? FAINT : PLAIN);
  append_frame_name(out, frame);
  set_colour(rendering, PLAIN);
  if (frame->file || (frame->function && frame->module)) {
    g_string_append(out, frame->file ? " at " : " in ");
    if (frame->file) set_colour(rendering, CYAN);
    append_frame_place(out, frame, rendering->directory);
    if (frame->file) set_colour(rendering, PLAIN);
  }
  g_string_append(out, frame->inlined ? " (inlined)\n" : "\n");
}

/* Gives how many of the frames after `at` it has stood in for. */
static size_t fold_recursion(GString *out, const struct stack *stack, size_t at, size_t depth,
                             int indent) {
  enum { FEWEST_FOLDED = 3 };
  size_t repeats = 0;
  while (at + repeats + 1 < depth && stack->frames[at + repeats + 1] == stack->frames[at])
    repeats++;
  if (repeats < FEWEST_FOLDED) return 0;
  g_string_append_printf(out, "%*s    (the same call %zu more times)\n", indent, "", repeats);
  return repeats;
}

void append_stack(const struct rendering *rendering, const struct stack *stack, size_t depth,
                  int indent) {
  if (!stack->depth) {
    g_string_append_printf(rendering->out, "%*s(no stack was recorded)\n", indent, "");
    return;
  }
  size_t culprit = stack_culprit_position(stack);
  for (size_t i = 0; i < depth; i++) {
    const struct frame *frame = stack->frames[i];
    g_string_append_printf(rendering->out, "%*s#%-2zu ", indent, "", i);
    append_frame(rendering, frame, i == culprit);
    g_autofree char *quote =
        i == culprit && frame->file ? source_line(frame->file, frame->line) : NULL;
    if (quote) g_string_append_printf(rendering->out, "%*s    | %s\n", indent, "", quote);
    i += fold_recursion(rendering->out, stack, i, depth, indent);
  }
}

/* How much of a member's stack differs from its head's. */
static size_t distinct_depth(const struct stack *member, const struct stack *head) {
  size_t depth = stack_useful_depth(member), head_depth = stack_useful_depth(head);
  for (; depth > 1 && head_depth > 0; depth--, head_depth--)
    if (member->frames[depth - 1] != head->frames[head_depth - 1]) break;
  return depth;
}

static void append_holding(const struct rendering *rendering, const struct finding *finding,
                           const struct holding *holding) {
  GString *out = rendering->out;
  g_string_append(out, "  holding ");
  append_amount(out, holding->amount);
  if (holding->stack == finding->stack) {
    g_string_append(out, " from the same stack\n");
    return;
  }
  if (holding->stack->size_class) {
    g_string_append_printf(out, " of %s\n", holding->stack->size_class);
    return;
  }
  g_string_append_printf(out, ", from %s:\n", allocator_name(holding->stack->allocator));
  size_t depth = distinct_depth(holding->stack, finding->stack);
  append_stack(rendering, holding->stack, depth, HELD_INDENT);
  if (depth < stack_useful_depth(holding->stack))
    g_string_append_printf(out, "%*s    (then as above)\n", HELD_INDENT, "");
}

void append_origin(GString *out, const struct finding *finding) {
  if (finding->processes == 1) {
    bool cut = g_utf8_strlen(finding->first_command, -1) > LONGEST_COMMAND;
    g_autofree char *command = cut ? g_utf8_substring(finding->first_command, 0, LONGEST_COMMAND)
                                   : g_strdup(finding->first_command);
    g_string_append_printf(out, "in process %" G_GUINT64_FORMAT ": %s%s", finding->first_pid,
                           command, cut ? "..." : "");
    return;
  }
  g_string_append(out, "in ");
  append_count(out, finding->processes, "process", "processes");
  for (guint i = 0; i < MIN(finding->programs->len, MOST_PROGRAMS_NAMED); i++)
    g_string_append_printf(out, "%s%s", i ? ", " : " of ", base_name(finding->programs->pdata[i]));
  if (finding->programs->len > MOST_PROGRAMS_NAMED) g_string_append(out, " and others");
}

void append_headline(GString *out, const struct finding *finding) {
  if (finding->root) {
    append_retainer_headline(out, finding);
    return;
  }
  append_amount(out, finding_total(finding));
  g_string_append_printf(out, " %s", finding_traits[finding->kind].phrase);
  if (finding->cycles == 1) {
    g_string_append(out, ", with a cycle");
  } else if (finding->cycles) {
    g_string_append(out, ", with ");
    append_count(out, finding->cycles, "cycle", "cycles");
  }
  if (finding->reclaimed.blocks) {
    g_string_append(out, ", of which ");
    append_amount(out, finding->reclaimed);
    g_string_append(out, " reclaimed");
  }
  if (finding->unwatched.blocks) {
    g_string_append(out, ", ");
    append_count(out, finding->unwatched.blocks, "of them", "of them");
    g_string_append(out, " not watched for reads");
  }
  if (finding_has_grown(finding)) {
    g_string_append(out, " (");
    append_amount(out, finding->growth);
    g_string_append(out, " more than in the baseline)");
  }
}

void append_finding(const struct rendering *rendering, const struct finding *finding) {
  GString *out = rendering->out;
  set_colour(rendering, finding_traits[finding->kind].fails ? RED : YELLOW);
  append_headline(out, finding);
  set_colour(rendering, PLAIN);
  if (!finding->root || rendering->report->processes_checked > 1)
    append_origin(g_string_append(out, "\n  "), finding);
  g_string_append_c(out, '\n');
  if (finding->root) {
    append_retainer_details(rendering, finding);
    return;
  }
  g_string_append(out, "  ");
  if (finding->held->len) {
    append_amount(out, finding->direct);
    g_string_append(out, " directly, ");
  }
  if (finding->stack->size_class) {
    g_string_append_printf(out, "in blocks of %s\n", finding->stack->size_class);
  } else {
    g_string_append_printf(out, "from %s:\n", allocator_name(finding->stack->allocator));
    append_stack(rendering, finding->stack, stack_useful_depth(finding->stack), HEAD_INDENT);
  }
  for (guint i = 0; i < finding->held->len; i++)
    append_holding(rendering, finding, &g_array_index(finding->held, struct holding, i));
}

/* One line, from the innermost frame outwards. Of the system's frames inside the culprit, only the
 * one that the culprit called is named. */
void append_compact_stack(GString *out, const struct stack *stack) {
  size_t depth = stack_useful_depth(stack);
  size_t culprit = stack->depth ? stack_culprit_position(stack) : 0;
  size_t first = culprit ? culprit - 1 : 0;
  g_string_append_printf(out, "    %s%s", allocator_name(stack->allocator), first ? " < ..." : "");
  for (size_t i = first; i < MIN(depth, first + MAX_COMPACT_FRAMES); i++) {
    const struct frame *frame = stack->frames[i];
    append_frame_name(g_string_append(out, " < "), frame);
    if (frame->file && frame->line)
      g_string_append_printf(out, " (%s:%u)", base_name(frame->file), frame->line);
  }
  g_string_append(out, depth > first + MAX_COMPACT_FRAMES ? " < ...\n" : "\n");
}

void append_unreachable_list(const struct rendering *rendering) {
  const GPtrArray *entries = rendering->report->unreachable;
  GString *out = rendering->out;
  if (!entries->len) return;
  g_string_append(out, "Unreachable blocks, by allocation stack. Each is a leak, or data with "
                       "hidden pointers:\n");
  for (guint i = 0; i < MIN(entries->len, MAX_UNREACHABLE_ENTRIES); i++) {
    const struct finding *entry = entries->pdata[i];
    append_headline(g_string_append(out, "  "), entry);
    if (rendering->report->processes_checked > 1) append_origin(g_string_append(out, ", "), entry);
    g_string_append_c(out, '\n');
    append_compact_stack(rendering->out, entry->stack);
  }
  if (entries->len > MAX_UNREACHABLE_ENTRIES) {
    g_string_append(out, "  and ");
    append_count(out, entries->len - MAX_UNREACHABLE_ENTRIES, "more stack", "more stacks");
    g_string_append(out, "; --format=json lists them all\n");
  }
  g_string_append_c(out, '\n');
}

void render_text(const struct rendering *rendering) {
  const GPtrArray *findings = rendering->report->findings;
  for (guint i = 0; i < report_listed_findings(rendering->report); i++) {
    append_finding(rendering, findings->pdata[i]);
    g_string_append_c(rendering->out, '\n');
  }
  if (rendering->report->kind == REPORT_HEAP) append_heap_overview(rendering);
  append_unreachable_list(rendering);
  render_summary(rendering);
}
