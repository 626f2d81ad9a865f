/* JUnit XML: a failed test for each finding and an error for each program that went unchecked. A
 * clean run is one test that passed, since services take an empty suite for a fault. */
#include <libxml/tree.h>

#include "report/formats.h"
#include "report/heap/heap_root.h"
#include "report/user_text.h"

struct suite {
  const struct rendering *rendering;
  const char *name;
  xmlNode *node;
  GHashTable *uses_of_name;
  unsigned tests, failures, errors, skipped;
};

static void set_text(xmlNode *node, const char *name, const char *value) {
  xmlNewProp(node, BAD_CAST name, BAD_CAST value);
}

static void set_number(xmlNode *node, const char *name, unsigned value) {
  g_autofree char *text = g_strdup_printf("%u", value);
  set_text(node, name, text);
}

/* Services merge tests of one name, and follow names from run to run; so a name has no amount or
 * line in it, and a repeated one is numbered. */
static xmlNode *add_case(struct suite *suite, const char *name) {
  unsigned use = GPOINTER_TO_UINT(g_hash_table_lookup(suite->uses_of_name, name)) + 1;
  g_hash_table_insert(suite->uses_of_name, g_strdup(name), GUINT_TO_POINTER(use));
  g_autofree char *numbered = g_strdup_printf("%s (%u)", name, use);
  xmlNode *test = xmlNewChild(suite->node, NULL, BAD_CAST "testcase", NULL);
  set_text(test, "classname", suite->name);
  set_text(test, "name", use == 1 ? name : numbered);
  suite->tests++;
  return test;
}

static xmlNode *add_outcome(xmlNode *test, const char *element, const char *message,
                            const char *detail) {
  xmlNode *outcome = xmlNewTextChild(test, NULL, BAD_CAST element, BAD_CAST detail);
  if (message) set_text(outcome, "message", message);
  return outcome;
}

static void add_finding(struct suite *suite, const struct finding *finding) {
  const struct finding_traits *traits = &finding_traits[finding->kind];
  const struct frame *culprit = stack_culprit(finding->stack);
  g_autoptr(GString) name = g_string_new(traits->id);
  if (finding->root) g_string_append_printf(name, " by %s", finding->root->label);
  if (culprit) append_frame_name(g_string_append(name, " in "), culprit);
  g_autoptr(GString) headline = g_string_new(NULL);
  append_headline(headline, finding);
  g_autoptr(GString) detail = g_string_new(NULL);
  append_finding(
      &(struct rendering){detail, suite->rendering->report, suite->rendering->directory, false},
      finding);

  xmlNode *test = add_case(suite, name->str);
  if (traits->fails) {
    set_text(add_outcome(test, "failure", headline->str, detail->str), "type", traits->id);
    suite->failures++;
  } else {
    add_outcome(test, "system-out", NULL, detail->str);
  }
}

static void add_error(struct suite *suite, xmlNode *test, const char *type, const char *message) {
  set_text(add_outcome(test, "error", message, NULL), "type", type);
  suite->errors++;
}

static void add_unchecked(struct suite *suite, const struct unchecked *unchecked) {
  g_autofree char *name = g_strconcat("check of ", base_name(unchecked->program), NULL);
  g_autoptr(GString) message = g_string_new(NULL);
  append_unchecked(message, unchecked);
  xmlNode *test = add_case(suite, name);
  if (unchecked->fails) {
    add_error(suite, test, "unchecked", message->str);
  } else {
    add_outcome(test, "skipped", message->str, NULL);
    suite->skipped++;
  }
}

static void add_whole_run(struct suite *suite) {
  const struct report *report = suite->rendering->report;
  xmlNode *test = add_case(suite, "command");
  g_autofree char *failed = g_strdup_printf("it ended with status %d", report->command_status);
  if (!report->processes_checked)
    add_error(suite, test, "unchecked", "no process was checked");
  else if (report->command_status)
    add_error(suite, test, "command", failed);
  g_autoptr(GString) summary = g_string_new(NULL);
  const struct rendering plain = {summary, report, suite->rendering->directory, false};
  append_unreachable_list(&plain);
  render_summary(&plain);
  add_outcome(test, "system-out", NULL, summary->str);
}

static void set_counts(xmlNode *node, const struct suite *suite) {
  set_text(node, "name", suite->name);
  set_number(node, "tests", suite->tests);
  set_number(node, "failures", suite->failures);
  set_number(node, "errors", suite->errors);
}

void render_junit(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  xmlDoc *document = xmlNewDoc(BAD_CAST "1.0");
  xmlNode *root = xmlNewNode(NULL, BAD_CAST "testsuites");
  xmlDocSetRootElement(document, root);
  g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autofree char *name = g_strconcat("gleaner.", report_kind_id(report->kind), NULL);
  struct suite suite = {.rendering = rendering,
                        .name = name,
                        .node = xmlNewChild(root, NULL, BAD_CAST "testsuite", NULL),
                        .uses_of_name = names};
  for (guint i = 0; i < report_listed_findings(report); i++)
    add_finding(&suite, report->findings->pdata[i]);
  for (guint i = 0; i < report->unchecked->len; i++)
    add_unchecked(&suite, &g_array_index(report->unchecked, struct unchecked, i));
  add_whole_run(&suite);
  set_counts(root, &suite);
  set_counts(suite.node, &suite);
  set_number(suite.node, "skipped", suite.skipped);

  xmlChar *text;
  int size;
  xmlDocDumpFormatMemoryEnc(document, &text, &size, "UTF-8", 1);
  g_string_append_len(rendering->out, (const char *)text, size);
  xmlFree(text);
  xmlFreeDoc(document);
}
