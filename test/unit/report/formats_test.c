#include <jansson.h>
#include <libxml/xpath.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/census.h"
#include "report/destination.h"
#include "report/page.h"
#include "report/user_text.h"
#include "support/command.h"
#include "unit/report/synthetic.h"

#define HOSTILE "a\"<b>&;]]>\\\xff\033[2J\n\xef\xbf\xbf%s"
#define TAMED "a\"<b>&;]]>\\\uFFFD\uFFFD[2J\uFFFD\uFFFD%s"

static struct report *sample(void) {
  struct report *report = empty_report();
  struct finding *table = add_leak(report, "table:4 main:9 ?@/lib/libc.so.6", 1000);
  add_held(table, "row:2 fill:6 main:10", 234);
  table->cycles = 1;
  add_leak(report, "strdup@/lib/libc.so.6 ?:3", 5);
  return report;
}

static struct report *hostile(void) {
  struct report *report = empty_report();
  struct finding *finding = add_leak(report, HOSTILE ":1 ?@/" HOSTILE, 1);
  ((struct frame *)finding->stack->frames[0])->file = printable("/src/" HOSTILE);
  report->command = finding->first_command = printable(HOSTILE);
  census_add_unchecked(report, HOSTILE, HOSTILE, UNCHECKED_UNABLE, true);
  return report;
}

/* `path` is keys and indices between slashes. */
static json_t *json_at(const char *text, const char *path) {
  json_t *value = json_loads(text, 0, NULL);
  for (char **key = g_strsplit(path, "/", -1); *key; key++)
    value = json_is_array(value) ? json_array_get(value, strtoul(*key, NULL, 10))
                                 : json_object_get(value, *key);
  cr_assert_not_null(value, "no %s in %s", path, text);
  return value;
}

static const char *xml_at(const char *text, const char *path) {
  xmlDoc *document = xmlReadDoc(BAD_CAST text, NULL, NULL, 0);
  cr_assert_not_null(document, "%s", text);
  return (char *)xmlXPathCastToString(xmlXPathEval(BAD_CAST path, xmlXPathNewContext(document)));
}

Test(formats, audit_lists_unreachable_blocks) {
  struct report *report = report_new(REPORT_AUDIT);
  report->processes_checked = 1;
  struct finding *entry = finding_new(
      FINDING_UNREACHABLE, stack_of("grow@/lib/libc.so.6 getline@/lib/libc.so.6 load:4 main:9"));
  entry->direct = (struct record_amount){300, 3};
  report->unwatched = entry->unwatched = (struct record_amount){100, 1};
  entry->first_command = "app";
  g_ptr_array_add(report->unreachable, entry);

  const char *text = rendered(render_text, report);
  assert_contains(text, "  300 bytes in 3 blocks unreachable, 1 of them not watched for reads\n"
                        "    malloc < ... < getline < load (app.c:4) < main (app.c:9)\n");
  assert_contains(text, "no hidden pointers found");
  const char *json = rendered(render_json, report);
  cr_assert_eq(json_integer_value(json_at(json, "unreachable/0/bytes")), 300);
  cr_assert_eq(json_integer_value(json_at(json, "unreachable/0/unwatched_blocks")), 1);
  cr_assert_eq(json_integer_value(json_at(json, "unwatched_bytes")), 100);
  cr_assert_eq(json_array_size(json_at(json, "findings")), 0);
  cr_assert_str_eq(rendered(render_folded, report), "[unreachable];main;load;getline;grow 300\n");
  assert_contains(xml_at(rendered(render_junit, report), "//system-out"), "load (app.c:4)");
  assert_contains(rendered(render_html, report), "300 bytes in 3 blocks unreachable");
  cr_assert_null(strstr(rendered(render_valgrind_rules, report), "load"));
}

Test(formats, text) {
  cr_assert_str_eq(rendered(render_text, sample()),
                   "1,234 bytes in 2 blocks lost, with a cycle\n"
                   "  in process 7: app\n"
                   "  1,000 bytes in 1 block directly, from malloc:\n"
                   "    #0  table at app.c:4\n"
                   "    #1  main at app.c:9\n"
                   "  holding 234 bytes in 1 block, from malloc:\n"
                   "      #0  row at app.c:2\n"
                   "      #1  fill at app.c:6\n"
                   "      #2  main at app.c:10\n\n"
                   "5 bytes in 1 block lost\n"
                   "  in process 7: app\n"
                   "  from malloc:\n"
                   "    #0  strdup in libc.so.6+0x1000\n"
                   "    #1  app+0x1003\n\n"
                   "gleaner: 2 leaks: 1,239 bytes in 3 blocks lost (1,005 directly, 234 "
                   "indirectly); 1 process checked\n");
}

Test(formats, text_quotes_the_line_to_blame) {
  struct report *report = empty_report();
  struct finding *finding = add_leak(report, "strdup@/lib/libc.so.6 copy:2", 1);
  ((struct frame *)finding->stack->frames[1])->file =
      write_whole_file(temp_path("a.c"), "first\r\n\treturn strdup(s);\r\n");
  assert_contains(rendered(render_text, report), "a.c:2\n        | return strdup(s);\n");
}

Test(formats, json) {
  const char *text = rendered(render_json, sample());
  cr_assert_eq(json_integer_value(json_at(text, "lost_bytes")), 1239);
  cr_assert_eq(json_integer_value(json_at(text, "lost_blocks")), 3);
  cr_assert_eq(json_integer_value(json_at(text, "leaks/0/bytes")), 1234);
  cr_assert_eq(json_integer_value(json_at(text, "leaks/0/holds/0/stack/1/line")), 6);
  cr_assert(json_is_true(json_at(text, "leaks/0/cycle")));
  cr_assert(json_is_null(json_at(text, "leaks/1/stack/1/function")));
  cr_assert_eq(json_integer_value(json_at(text, "leaks/1/stack/1/offset")), 0x1003);
}

Test(formats, sarif) {
  const char *text = rendered(render_sarif, sample());
#define PLACE "runs/0/results/0/locations/0/physicalLocation/"
  cr_assert_str_eq(json_string_value(json_at(text, PLACE "artifactLocation/uri")), "app.c");
  cr_assert_eq(json_integer_value(json_at(text, PLACE "region/startLine")), 4);
  cr_assert_eq(json_array_size(json_at(text, "runs/0/results/0/stacks")), 2);
  cr_assert(json_is_true(json_at(text, "runs/0/invocations/0/executionSuccessful")));
}

Test(formats, junit_counts_agree_and_only_a_clean_check_passes) {
  const char *text = rendered(render_junit, sample());
  cr_assert_str_eq(xml_at(text, "concat(//testsuite/@failures, count(//failure))"), "22");
  struct report *report = empty_report();
  const char *outcome = "concat(count(//testcase), count(//failure), count(//error))";
  cr_assert_str_eq(xml_at(rendered(render_junit, report), outcome), "100");
  report->processes_checked = 0;
  cr_assert_str_eq(xml_at(rendered(render_junit, report), outcome), "101");
}

Test(formats, folded_counts_each_byte_once) {
  struct report *report = sample();
  add_leak(report, "table:5 main:9", 1);
  cr_assert_str_eq(rendered(render_folded, report),
                   "app+0x1003;strdup 5\nmain;fill;row 234\nmain;table 1001\n");
}

Test(formats, hostile_names_stay_text) {
  struct report *report = hostile();
  for (const struct format *format = formats; format->name; format++) {
    const char *text = rendered(format->render, report);
    cr_assert(g_utf8_validate(text, -1, NULL) && !strchr(text, '\033'), "%s", format->name);
  }
  cr_assert_str_eq(
      json_string_value(json_at(rendered(render_json, report), "leaks/0/stack/0/function")), TAMED);
  cr_assert_str_eq(xml_at(rendered(render_junit, report), "//testcase/@name"), "lost in " TAMED);
  const char *uri =
      json_string_value(json_at(rendered(render_sarif, report), PLACE "artifactLocation/uri"));
  cr_assert_str_eq(g_uri_unescape_string(uri, NULL), TAMED);
  cr_assert_eq(g_strv_length(g_strsplit_set(rendered(render_folded, report), ";\n", -1)), 3);
}

Test(destination, a_file_is_replaced_whole_and_through_a_link) {
  const char *file = write_whole_file(temp_path("report"), "old");
  cr_assert(!link(file, temp_path("reader")) && !symlink(file, temp_path("link")));
  cr_assert(destination_write(temp_path("link"), g_string_new("new"), NULL));
  cr_assert_str_eq(read_whole_file(file), "new");
  cr_assert_str_eq(read_whole_file(temp_path("reader")), "old");
}

Test(destination, faults_are_found_beforehand) {
  cr_assert(destination_check(temp_path("report"), NULL));
  cr_assert_not(destination_check(temp_path("missing/report"), NULL));
  cr_assert_not(destination_check(temp_directory(), NULL));
}

static const char *page_data(const char *page) {
  static const char opening[] = "id=\"data\">";
  const char *start = strstr(page, opening) + strlen(opening);
  return g_strndup(start, strcspn(start, "<"));
}

Test(formats, html_keeps_users_text_out_of_its_markup) {
  const char *page = rendered(render_html, hostile());
  cr_assert_null(strstr(page, "a\"<b>"));
  cr_assert_str_eq(json_string_value(json_at(page_data(page), "frames/0/name")), TAMED);
  cr_assert_str_eq(json_string_value(json_at(page_data(page), "command")), TAMED);
}

Test(formats, the_page_carries_a_retaining_path) {
  GString *out = g_string_new(NULL);
  struct page *page = page_new(&(struct rendering){out, NULL, "/src", false});
  GArray *path = g_array_new(FALSE, FALSE, sizeof(struct holding));
  g_array_append_vals(path, &(struct holding){stack_of("table:4 main:9"), {64, 1}}, 1);
  page_add_entry(page, &(struct page_entry){"retained", PAGE_NEUTRAL, "sessions",
                                            .stack = stack_of("add:2"), .total = {900, 3},
                                            .rooted = true, .root = "global all", .path = path});
  page_finish(page, &(struct page_summary){"Heap", "app", PAGE_NEUTRAL, "", ARGS("note")});
  const char *data = page_data(out->str);
  cr_assert_str_eq(json_string_value(json_at(data, "entries/0/root")), "global all");
  cr_assert_eq(json_integer_value(json_at(data, "entries/0/bytes")), 900);
  cr_assert_eq(json_integer_value(json_at(data, "entries/0/path/0/bytes")), 64);
}
