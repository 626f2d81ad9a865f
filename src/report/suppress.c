#include "report/suppress.h"

#include "report/rules.h"
#include "report/user_text.h"

struct suppressor {
  struct report *report;
  const GPtrArray *rules;
  struct record_amount *matched; /* one for each rule */
};

static enum leak_kind leak_kind_of(enum finding_kind kind) {
  if (kind == FINDING_POSSIBLY_LOST) return LEAK_POSSIBLE;
  return kind == FINDING_STILL_REACHABLE ? LEAK_REACHABLE : LEAK_DEFINITE;
}

/* Credits the first rule that matches, if any does. */
static bool credit_match(struct suppressor *suppressor, const struct stack *stack,
                         enum leak_kind kind, struct record_amount amount) {
  for (guint i = 0; i < suppressor->rules->len; i++) {
    const struct rule *rule = suppressor->rules->pdata[i];
    if ((rule->kinds & kind) && rule_matches(rule, stack)) {
      amount_add(&suppressor->matched[i], amount);
      return true;
    }
  }
  return false;
}

/* Gives whether the whole finding is hidden. */
static bool suppress_finding(struct suppressor *suppressor, struct finding *finding) {
  struct holding *held = (void *)finding->held->data;
  guint kept = 0;
  for (guint i = 0; i < finding->held->len; i++) {
    if (credit_match(suppressor, held[i].stack, LEAK_INDIRECT, held[i].amount))
      amount_add(&suppressor->report->suppressed, held[i].amount);
    else
      held[kept++] = held[i];
  }
  g_array_set_size(finding->held, kept);
  struct record_amount total = finding_total(finding);
  if (amount_is_zero(total)) return true;
  if (!credit_match(suppressor, finding->stack, leak_kind_of(finding->kind), total)) return false;
  amount_add(&suppressor->report->suppressed, total);
  return true;
}

void suppress_findings(struct report *report, const GPtrArray *rules) {
  g_autofree struct record_amount *matched = g_new0(struct record_amount, rules->len + 1);
  struct suppressor suppressor = {report, rules, matched};
  for (guint i = report->findings->len; i-- > 0;)
    if (suppress_finding(&suppressor, report->findings->pdata[i]))
      g_ptr_array_remove_index_fast(report->findings, i);
  report_sort(report);

  unsigned examined = LEAK_INDIRECT;
  for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
    if (report->lists_kind[kind]) examined |= leak_kind_of(kind);
  for (guint i = 0; i < rules->len; i++) {
    const struct rule *rule = rules->pdata[i];
    struct rule_use use = {printable(rule->name), printable(rule->file), rule->line, matched[i]};
    if (rule->kinds & examined) g_array_append_val(report->rule_uses, use);
  }
}
