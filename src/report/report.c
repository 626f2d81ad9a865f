#include "report/report.h"

const struct finding_traits finding_traits[FINDING_KINDS] = {
    [FINDING_LOST] = {"lost", "lost", "Nothing points to this memory, and it was never freed.",
                      REPORT_LEAKS, true},
    [FINDING_POSSIBLY_LOST] = {"possibly-lost", "possibly lost",
                               "Only pointers into its middle lead to this memory.", REPORT_LEAKS,
                               false},
    [FINDING_STILL_REACHABLE] = {"still-reachable", "still reachable",
                                 "This memory was never freed, but the program still points to it.",
                                 REPORT_LEAKS, false},
    [FINDING_FREED] = {"freed", "judged dead, then freed",
                       "The program freed a block to which no pointer could be seen.", REPORT_AUDIT,
                       true},
    [FINDING_REALLOCATED] = {"reallocated", "judged dead, then reallocated",
                             "The program reallocated a block to which no pointer could be seen.",
                             REPORT_AUDIT, true},
    [FINDING_CHANGED] = {"changed", "judged dead, then changed",
                         "The program wrote to a block to which no pointer could be seen.",
                         REPORT_AUDIT, true},
    [FINDING_READ] = {"read", "judged dead, then read",
                      "The program read a block to which no pointer could be seen.", REPORT_AUDIT,
                      true},
    [FINDING_REACHED_AGAIN] = {"reached-again", "judged dead, then reached again (only a hint)",
                               "A pointer to a dead block reappeared, as stale ones also do.",
                               REPORT_AUDIT, false},
    [FINDING_UNREACHABLE] = {"unreachable", "unreachable",
                             "No pointer to this memory could be seen. It is a leak, unless the "
                             "program hides its pointers.",
                             REPORT_AUDIT, false},
    [FINDING_RETAINED] = {"retained", "retained", "A root keeps this memory reachable.",
                          REPORT_HEAP, false},
    [FINDING_GROWN] = {"grown", "grown", "A root keeps more of this memory than in the baseline.",
                       REPORT_HEAP, false},
    [FINDING_OVERGROWN] = {"grown", "grown",
                           "A root keeps more of this memory than in the baseline.", REPORT_HEAP,
                           true},
};

const char *report_kind_id(enum report_kind kind) {
  static const char *const ids[] = {
      [REPORT_LEAKS] = "leaks", [REPORT_AUDIT] = "audit", [REPORT_HEAP] = "heap"};
  return ids[kind];
}

struct report *report_new(enum report_kind kind) {
  struct report *report = g_new(struct report, 1);
  *report = (struct report){
      .kind = kind,
      .command = "",
      .stacks = stack_table_new(),
      .unchecked = g_array_new(FALSE, FALSE, sizeof(struct unchecked)),
      .findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
      .known = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
      .unreachable = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
      .rule_uses = g_array_new(FALSE, FALSE, sizeof(struct rule_use)),
      .heap.roots = g_ptr_array_new_with_free_func(g_free),
      .most_listed = G_MAXUINT,
  };
  for (size_t i = 0; i < FINDING_KINDS; i++)
    report->lists_kind[i] =
        finding_traits[i].report == kind && (finding_traits[i].fails || kind == REPORT_AUDIT);
  report->lists_kind[FINDING_RETAINED] = kind == REPORT_HEAP;
  report->lists_kind[FINDING_OVERGROWN] = report->lists_kind[FINDING_UNREACHABLE] = false;
  return report;
}

void report_free(struct report *report) {
  g_ptr_array_unref(report->heap.roots);
  g_array_unref(report->rule_uses);
  g_ptr_array_unref(report->unreachable);
  g_ptr_array_unref(report->known);
  g_ptr_array_unref(report->findings);
  g_array_unref(report->unchecked);
  stack_table_free(report->stacks);
  g_free(report);
}

struct finding *finding_new(enum finding_kind kind, const struct stack *stack) {
  struct finding *finding = g_new(struct finding, 1);
  *finding = (struct finding){.kind = kind,
                              .stack = stack,
                              .held = g_array_new(FALSE, FALSE, sizeof(struct holding)),
                              .programs = g_ptr_array_new()};
  return finding;
}

struct finding *finding_new_like(enum finding_kind kind, const struct finding *model) {
  struct finding *finding = finding_new(kind, model->stack);
  g_ptr_array_extend(finding->programs, model->programs, NULL, NULL);
  finding->processes = model->processes;
  finding->first_command = model->first_command;
  finding->first_pid = model->first_pid;
  return finding;
}

void finding_free(struct finding *finding) {
  if (!finding) return;
  if (finding->path) g_array_unref(finding->path);
  g_array_unref(finding->held);
  g_ptr_array_unref(finding->programs);
  g_free(finding);
}

struct record_amount finding_total(const struct finding *finding) {
  struct record_amount total = finding->direct;
  for (guint i = 0; i < finding->held->len; i++)
    amount_add(&total, g_array_index(finding->held, struct holding, i).amount);
  return total;
}

static int compare_stacks(const struct stack *a, const struct stack *b) {
  for (size_t i = 0; i < a->depth && i < b->depth; i++) {
    const struct frame *x = a->frames[i], *y = b->frames[i];
    int order = g_strcmp0(x->module, y->module);
    if (order) return order;
    if (x->offset != y->offset) return x->offset < y->offset ? -1 : 1;
  }
  return (a->depth > b->depth) - (a->depth < b->depth);
}

static int compare_holdings(const void *left, const void *right) {
  const struct holding *a = left, *b = right;
  int order = amount_compare(a->amount, b->amount);
  return order ? order : compare_stacks(a->stack, b->stack);
}

static int compare_findings(const void *left, const void *right) {
  const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
  if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
  int order = amount_compare(finding_total(a), finding_total(b));
  return order ? order : compare_stacks(a->stack, b->stack);
}

void report_sort(struct report *report) {
  g_ptr_array_sort(report->findings, compare_findings);
  g_ptr_array_sort(report->unreachable, compare_findings);
  for (guint i = 0; i < report->findings->len; i++) {
    const struct finding *finding = report->findings->pdata[i];
    g_array_sort(finding->held, compare_holdings);
  }
}

struct tally tally_failures(const GPtrArray *findings) {
  struct tally tally = {0};
  for (guint i = 0; i < findings->len; i++) {
    const struct finding *finding = findings->pdata[i];
    if (!finding_traits[finding->kind].fails) continue;
    tally.findings++;
    amount_add(&tally.total, finding_total(finding));
    amount_add(&tally.direct, finding->direct);
    amount_add(&tally.reclaimed, finding->reclaimed);
  }
  return tally;
}

bool report_is_complete(const struct report *report) {
  for (guint i = 0; i < report->unchecked->len; i++)
    if (g_array_index(report->unchecked, struct unchecked, i).fails) return false;
  return report->processes_checked > 0;
}
