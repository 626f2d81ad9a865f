/* The closing lines of the text: what was left out, then the verdict. */
#include "report/colour.h"
#include "report/heap/heap_text.h"

/* Shared suppression files have hundreds of rules for other programs. JSON lists them all. */
enum { MOST_UNUSED_RULES_NAMED = 20 };

static void begin_line(const struct rendering *rendering, const char *colour) {
  set_colour(rendering, colour);
  g_string_append(rendering->out, "gleaner: ");
}

static void end_line(const struct rendering *rendering) {
  set_colour(rendering, PLAIN);
  g_string_append_c(rendering->out, '\n');
}

void append_unchecked(GString *out, const struct unchecked *unchecked) {
  g_string_append(out, unchecked->program);
  if (unchecked->processes > 1) {
    g_string_append(out, " (");
    append_count(out, unchecked->processes, "process", "processes");
    g_string_append_c(out, ')');
  }
  g_string_append_printf(out, " was not checked: %s", unchecked->reason);
  if (!unchecked->fails && unchecked->cause != UNCHECKED_KILLED) g_string_append(out, " (allowed)");
}

static void list_unchecked(const struct rendering *rendering) {
  const GArray *list = rendering->report->unchecked;
  for (guint i = 0; i < list->len; i++) {
    const struct unchecked *unchecked = &g_array_index(list, struct unchecked, i);
    begin_line(rendering, unchecked->fails ? RED : PLAIN);
    append_unchecked(rendering->out, unchecked);
    end_line(rendering);
  }
  /* Those that fail come first. */
  if (list->len && g_array_index(list, struct unchecked, 0).fails)
    g_string_append(rendering->out, "gleaner: to pass without checking a program, name it in "
                                    "--allow-unchecked=GLOB\n");
}

static void explain_empty_choice(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  if (report->processes_skipped && !report->processes_checked && !report->unchecked->len)
    g_string_append(rendering->out, "gleaner: --only matched no executable; give file names, as in "
                                    "'test_*', or a directory, as in 'tests/*'\n");
}

static void list_suppressions(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  GString *out = rendering->out;
  uint64_t unused = 0;
  for (guint i = 0; i < report->rule_uses->len; i++) {
    const struct rule_use *use = &g_array_index(report->rule_uses, struct rule_use, i);
    if (!use->matched.blocks && ++unused <= MOST_UNUSED_RULES_NAMED)
      g_string_append_printf(out, "gleaner: unused suppression %s:%u: %s\n", use->file, use->line,
                             use->name);
  }
  if (unused > MOST_UNUSED_RULES_NAMED) {
    g_string_append(out, "gleaner: and ");
    append_count(out, unused - MOST_UNUSED_RULES_NAMED, "more is", "more are");
    g_string_append(out, " unused; --format=json lists them all\n");
  }
  if (!report->suppressed.blocks) return;
  g_string_append(out, "gleaner: ");
  append_amount(out, report->suppressed);
  g_string_append(out, " suppressed by ");
  append_count(out, report->rule_uses->len - unused, "rule\n", "rules\n");
}

static void compare_with_baseline(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  GString *out = rendering->out;
  if (!report->has_baseline || report->kind == REPORT_HEAP) return;
  uint64_t grown = 0;
  for (guint i = 0; i < report->known->len; i++)
    grown += finding_has_grown(report->known->pdata[i]);
  g_string_append(out, "gleaner: the baseline excuses ");
  append_count(out, report->known->len, "leak (", "leaks (");
  append_amount(out, tally_failures(report->known).total);
  g_string_append_c(out, ')');
  if (grown) {
    g_string_append(out, ", of which ");
    append_count(out, grown, "has grown", "have grown");
  }
  if (report->baseline_gone) {
    g_string_append(out, "; ");
    append_count(out, report->baseline_gone, "of its leaks is gone", "of its leaks are gone");
  }
  g_string_append_c(out, '\n');
}

static void list_kept(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  GString *out = rendering->out;
  if (!report->lists_kind[FINDING_POSSIBLY_LOST]) return;
  g_string_append(out, "gleaner: ");
  append_amount(out, report->kept.possibly_lost);
  g_string_append(out, " possibly lost; ");
  append_amount(out, report->kept.still_reachable);
  g_string_append(out, " still reachable\n");
}

static void suggest_stacks(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  const struct finding *first = report->findings->len ? report->findings->pdata[0] : NULL;
  if (report->kind == REPORT_LEAKS && first && first->stack->size_class)
    g_string_append(rendering->out, "gleaner: sizes are rounded up; start the program with "
                                    "stacks=yes to see where these were allocated\n");
}

static void describe_audit(const struct rendering *rendering, bool found) {
  const struct record_audit_totals *audit = &rendering->report->audit;
  GString *out = rendering->out;
  g_string_append(out, "gleaner: ");
  append_count(out, audit->collections, "collection", "collections");
  g_string_append(out, " over ");
  append_amount(out, audit->allocated);
  g_string_append(out, " allocated; ");
  append_amount(out, audit->judged_dead);
  g_string_append(out, " judged dead and then watched\n");
  if (rendering->report->unwatched.blocks) {
    g_string_append(out, "gleaner: ");
    append_amount(out, rendering->report->unwatched);
    g_string_append(out, " of these could be watched only for writes and frees, not for reads\n");
  }
  g_string_append(out, found
                           ? "gleaner: reclaiming could damage this program; run it with "
                             "reclaim=no\n"
                           : "gleaner: an audit cannot prove that no pointer is hidden: it misses "
                             "pointers hidden only\n"
                             "gleaner: between two collections, and code that did not run\n");
}

static void append_failures(const struct report *report, GString *out, struct tally tally) {
  if (report->kind == REPORT_AUDIT) {
    append_count(out, tally.findings, "finding: ", "findings: ");
    append_amount(out, tally.total);
    g_string_append(out, " used through hidden pointers");
    return;
  }
  append_count(out, tally.findings, report->has_baseline ? "new leak: " : "leak: ",
               report->has_baseline ? "new leaks: " : "leaks: ");
  append_amount(out, tally.total);
  g_string_append(out, " lost");
  if (tally.reclaimed.blocks) {
    g_string_append(out, ", of which ");
    append_amount(out, tally.reclaimed);
    g_string_append(out, " reclaimed");
  }
  if (tally.total.blocks == tally.direct.blocks) return;
  g_string_append(out, " (");
  append_count(out, tally.direct.bytes, "directly, ", "directly, ");
  append_count(out, tally.total.bytes - tally.direct.bytes, "indirectly)", "indirectly)");
}

static void give_verdict(const struct rendering *rendering, struct tally tally) {
  const struct report *report = rendering->report;
  GString *out = rendering->out;
  bool complete = report_is_complete(report);
  begin_line(rendering, tally.findings || !complete ? RED : GREEN);
  if (report->kind == REPORT_HEAP && report->processes_checked)
    append_heap_verdict(out, report);
  else if (tally.findings)
    append_failures(report, out, tally);
  else if (!report->processes_checked)
    g_string_append(out, "no process was checked");
  else if (!complete)
    g_string_append(out, "the check is incomplete");
  else if (report->kind == REPORT_AUDIT)
    g_string_append(out, "no hidden pointers found");
  else
    g_string_append(out, report->has_baseline ? "no new leaks" : "no leaks");
  if (report->processes_checked) {
    g_string_append(out, "; ");
    append_count(out, report->processes_checked, "process checked", "processes checked");
  }
  if (report->processes_skipped) {
    g_string_append(out, "; ");
    append_count(out, report->processes_skipped, "left out by --only", "left out by --only");
  }
  end_line(rendering);
}

void render_summary(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  struct tally tally = tally_failures(report->findings);
  list_suppressions(rendering);
  compare_with_baseline(rendering);
  list_kept(rendering);
  suggest_stacks(rendering);
  list_unchecked(rendering);
  explain_empty_choice(rendering);
  if (report->kind == REPORT_AUDIT && report->processes_checked)
    describe_audit(rendering, tally.findings);
  give_verdict(rendering, tally);
}
