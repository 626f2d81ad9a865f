#include "report/baseline.h"

#include "support/command.h"
#include "unit/report/synthetic.h"

static struct report *leaking(const char *const *stacks) {
  struct report *report = empty_report();
  for (; *stacks; stacks++) add_leak(report, *stacks, 8);
  return report;
}

static struct report *compare(const struct report *earlier, struct report *later,
                              bool growth_fails) {
  struct baseline *baseline = baseline_parse("f", rendered(render_json, earlier), NULL);
  cr_assert_not_null(baseline);
  baseline_apply(baseline, later, growth_fails);
  return later;
}

static unsigned new_leaks(const char *const *earlier, const char *const *later) {
  return compare(leaking(earlier), leaking(later), false)->findings->len;
}

Test(baseline, survives_moved_lines_paths_and_debug_packages) {
  cr_assert_eq(new_leaks(ARGS("load:5 main:20"), ARGS("load:8 main:31")), 0);
  cr_assert_eq(new_leaks(ARGS("?:1@/a/libx.so.1 main"), ARGS("?:2@/b/libx.so.2 main")), 0);
  cr_assert_eq(new_leaks(ARGS("?@/lib/libc.so.6 asprintf@/lib/libc.so.6 main"),
                         ARGS("__vasprintf_internal@/usr/lib/libc.so.6 main ?@/lib/libc.so.6")),
               0);
  cr_assert_eq(new_leaks(ARGS("ns::Box<a::b>::make(int) main"), ARGS("make main")), 0);
}

Test(baseline, another_function_or_caller_is_new) {
  cr_assert_eq(new_leaks(ARGS("load main"), ARGS("save main", "load retry main")), 2);
}

Test(baseline, a_deeper_recursion_is_not_new) {
  cr_assert_eq(new_leaks(ARGS("walk:3 walk:5 main"),
                         ARGS("walk:3 walk:5 main", "walk:3 walk:5 walk:5 walk:5 main")),
               0);
}

Test(baseline, a_second_leak_in_a_known_function_is_new_and_is_the_one_shown) {
  struct report *later = empty_report();
  add_leak(later, "load:5 main:21", 64);
  add_leak(later, "load:6 main:21", 8);
  compare(leaking(ARGS("load:5 main:21")), later, false);
  cr_assert_eq(later->findings->len, 1);
  cr_assert_eq(finding_total(later->findings->pdata[0]).bytes, 64);
}

Test(baseline, growth_is_noted_and_fails_on_request) {
  for (unsigned fails = 0; fails <= 1; fails++) {
    struct report *later = empty_report();
    add_leak(later, "load main", 20);
    compare(leaking(ARGS("load main", "fixed main")), later, fails);
    cr_assert_eq(later->findings->len, fails);
    assert_contains(rendered(render_text, later), fails ? "12 bytes" : "1 has grown");
    assert_contains(rendered(render_text, later), "1 of its leaks is gone");
  }
}

Test(baseline, a_report_made_against_one_is_a_whole_baseline) {
  struct report *second = compare(leaking(ARGS("a")), leaking(ARGS("a", "b")), false);
  cr_assert_eq(compare(second, leaking(ARGS("a", "b", "c")), false)->findings->len, 1);
}

Test(baseline, a_stored_report_of_version_1_opens) {
  struct baseline *baseline = baseline_load(source_path("test/samples/leaks-v1.json"), NULL);
  cr_assert_not_null(baseline);
  struct report *report = leaking(
      ARGS("make_table load_config main", "strdup@/lib/libc.so.6 copy_name main", "other main"));
  baseline_apply(baseline, report, false);
  cr_assert_eq(report->known->len, 2);
  cr_assert_eq(report->findings->len, 1);
}

Test(baseline, errors_give_the_place_and_the_cause) {
  static const char *const cases[][2] = {
      {"", "f:1: not a JSON report"},
      {"{\n\"version\": 1,\n\"leaks\": [,]}", "f:3: not a JSON report"},
      {"\n[]", "f:2: not a report of"},
      {"{\"version\": 1, \"findings\": []}", "not a report of"},
      {"{\"version\": 2, \"leaks\": []}", "needs a newer Gleaner"},
      {"{\"version\": 1, \"leaks\": 3}", "'leaks' is not an array"},
      {"{\"version\": 1, \"leaks\": [{\"bytes\": -1}]}", "leaks[0]: 'bytes' is not"},
      {"{\"version\": 1, \"leaks\": [{\"bytes\": 1, \"blocks\": 1, \"stack\": [7]}]}",
       "leaks[0]: stack[0]: 'function'"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GError *error = NULL;
    cr_assert_null(baseline_parse("f", cases[i][0], &error), "%s", cases[i][0]);
    assert_contains(error->message, cases[i][1]);
  }
}
