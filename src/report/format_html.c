/* A report as the web page. */
#include <string.h>

#include "report/heap/heap_root.h"
#include "report/page.h"

static void add_finding(struct page *page, const struct finding *finding, bool known) {
  const struct finding_traits *traits = &finding_traits[finding->kind];
  g_autoptr(GString) headline = g_string_new(NULL);
  append_headline(headline, finding);
  g_autoptr(GString) origin = g_string_new(NULL);
  append_origin(origin, finding);
  if (finding->rival)
    g_string_append_printf(origin, "; also reached from %s", finding->rival->label);
  g_autofree char *kind = g_strdelimit(g_strdup(known ? "in baseline" : traits->id), "-", ' ');
  const struct page_entry entry = {
      .kind = kind,
      .tone = (traits->fails && !known) || finding->whole ? PAGE_BAD : PAGE_NEUTRAL,
      .headline = headline->str,
      .origin = origin->str,
      .stack = finding->stack,
      .own = finding->direct,
      .total = finding_total(finding),
      .cycle = finding->cycles,
      .held = finding->held,
      .rooted = finding->root,
      .root = finding->root ? finding->root->label : traits->meaning,
      .path = finding->path,
  };
  const char *tower = entry.rooted ? entry.root : kind;
  page_add_entry(page, &entry);
  page_add_to_flame(page, tower, entry.tone, finding->stack, finding->direct.bytes);
  for (guint i = 0; i < finding->held->len; i++) {
    const struct holding *holding = &g_array_index(finding->held, struct holding, i);
    page_add_to_flame(page, tower, entry.tone, holding->stack, holding->amount.bytes);
  }
}

static void add_amounts(struct page *page, const struct report *report, struct tally tally) {
  if (report->kind == REPORT_HEAP) {
    page_add_amount(page, "Reachable", report->heap.reachable);
    if (report->has_baseline) page_add_amount(page, "In the baseline", report->heap.earlier);
    page_add_amount(page, "Unreachable", report->heap.unreachable);
    return;
  }
  if (report->kind == REPORT_AUDIT) {
    page_add_amount(page, "Hidden", tally.total);
    page_add_amount(page, "Judged dead", report->audit.judged_dead);
    if (report->unwatched.blocks) page_add_amount(page, "Not watched for reads", report->unwatched);
    page_add_amount(page, "Allocated", report->audit.allocated);
  } else {
    page_add_amount(page, "Directly lost", tally.direct);
    page_add_amount(page, "Indirectly lost", amount_excess(tally.total, tally.direct));
    page_add_amount(page, "Possibly lost", report->kept.possibly_lost);
    page_add_amount(page, "Still reachable", report->kept.still_reachable);
  }
  if (report->suppressed.blocks) page_add_amount(page, "Suppressed", report->suppressed);
  if (report->has_baseline)
    page_add_amount(page, "In the baseline", tally_failures(report->known).total);
}

/* The lines of the text's summary, without their prefix. The last is the verdict. */
static GPtrArray *summary_lines(const struct rendering *rendering) {
  g_autoptr(GString) text = g_string_new(NULL);
  render_summary(&(struct rendering){text, rendering->report, rendering->directory, false});
  GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
  for (char *rest = text->str; *rest;)
    g_ptr_array_add(lines, g_strdup(strsep(&rest, "\n") + strlen("gleaner: ")));
  return lines;
}

void render_html(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  struct tally tally = tally_failures(report->findings);
  struct page *page = page_new(rendering);
  if (report->processes_checked) add_amounts(page, report, tally);
  for (guint i = 0; i < report->findings->len; i++)
    add_finding(page, report->findings->pdata[i], false);
  for (guint i = 0; report->kind != REPORT_HEAP && i < report->known->len; i++)
    add_finding(page, report->known->pdata[i], true);
  for (guint i = 0; i < report->unreachable->len; i++)
    add_finding(page, report->unreachable->pdata[i], false);

  g_autoptr(GPtrArray) lines = summary_lines(rendering);
  g_autofree char *verdict = g_ptr_array_steal_index(lines, lines->len - 1);
  if (report->command_status)
    g_ptr_array_add(lines,
                    g_strdup_printf("the command ended with status %d", report->command_status));
  g_ptr_array_add(lines, NULL);
  static const char *const titles[] = {[REPORT_LEAKS] = "Gleaner leak report",
                                       [REPORT_AUDIT] = "Gleaner audit",
                                       [REPORT_HEAP] = "Gleaner heap report"};
  enum page_tone passed = report->kind == REPORT_HEAP ? PAGE_NEUTRAL : PAGE_GOOD;
  const struct page_summary summary = {
      .title = titles[report->kind],
      .command = report->command,
      .tone = tally.findings || !report_is_complete(report) ? PAGE_BAD : passed,
      .verdict = verdict,
      .notes = (const char *const *)lines->pdata,
  };
  page_finish(page, &summary);
}
