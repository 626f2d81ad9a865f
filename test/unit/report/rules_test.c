#include "report/rules.h"

#include "report/suppress.h"
#include "report/text_file.h"
#include "support/command.h"
#include "unit/report/synthetic.h"

#define ENTRY(lines) "{\n name\n Memcheck:Leak\n" lines "\n}\n"

static GPtrArray *parsed(const char *text) {
  GPtrArray *rules = rules_new();
  GError *error = NULL;
  cr_assert(rules_parse(rules, "f", text, &error), "%s", error ? error->message : "");
  return rules;
}

static bool matches(const char *text, const struct stack *stack) {
  return rule_matches(parsed(text)->pdata[0], stack);
}

static void expect_each(const char *const *texts, const struct stack *stack, bool expected) {
  for (; *texts; texts++) cr_expect_eq(matches(*texts, stack), expected, "%s", *texts);
}

Test(rules, sanitizer_patterns_match_part_of_any_frame) {
  struct stack *stack = stack_of("copy@/opt/libx.so.1 make_it_make:3 ? main");
  expect_each(ARGS("leak:it_m", "leak:^make_it", "leak:^main$", "leak:m*t*e", "leak:libx.so",
                   "leak:src/app.c", "leak:", "leak:malloc", "leak:make$junk", "LEAK: main # why"),
              stack, true);
  expect_each(ARGS("leak:^it", "leak:mai$", "leak:ma?n", "leak:MAIN", "leak:main*main", "leak:^$",
                   "leak:calloc", "leak:^ma*ain$"),
              stack, false);
}

Test(rules, valgrind_frames_match_from_the_allocator_outwards) {
  struct stack *stack = stack_of("inner:5 ?@/opt/libx.so.1 inner:9 outer main "
                                 "__libc_start_call_main@/lib/libc.so.6");
  expect_each(ARGS(ENTRY("fun:malloc"), ENTRY("fun:*alloc\nfun:in?er\nobj:*/libx.so*"),
                   ENTRY("...\nfun:inner\nfun:outer"), ENTRY("fun:malloc\n...\nfun:inner\n..."),
                   ENTRY("obj:*vgpreload_memcheck*\nsrc:app.c:5\nfun:???"),
                   ENTRY("...\nfun:main@@V1\nfun:(below main)")),
              stack, true);
  expect_each(ARGS(ENTRY("fun:inner"), ENTRY("fun:calloc\n..."), ENTRY("fun:malloc\nfun:inn"),
                   ENTRY("fun:malloc\nsrc:app.c:6"), ENTRY("...\nfun:outer\n...\nfun:inner"),
                   ENTRY("...\nobj:libx.so.1"), ENTRY("...\nfun:(below main)\nfun:*")),
              stack, false);
}

Test(rules, valgrind_spells_some_allocators_several_ways) {
  struct stack *stack = stack_of("grow");
  stack->allocator = RECORD_REALLOC;
  expect_each(ARGS(ENTRY("fun:realloc\nfun:grow"), ENTRY("fun:malloc\nfun:realloc\nfun:grow")),
              stack, true);
  stack->allocator = RECORD_NEW;
  expect_each(ARGS(ENTRY("fun:_Znam\nfun:grow"), "leak:operator new"), stack, true);
}

Test(rules, the_name_generated_for_new_fits_all_its_forms_in_valgrind) {
  const char *glob = valgrind_allocator_name(RECORD_NEW);
  for (const char *const *form = ARGS("_Znwm", "_Znam", "_ZnamSt11align_val_t"); *form; form++)
    cr_expect(g_pattern_match_simple(glob, *form), "%s", *form);
  cr_expect_not(g_pattern_match_simple(glob, "malloc"));
}

Test(rules, entries_for_other_errors_and_tools_are_passed_over) {
  cr_assert_eq(parsed("{\na\nMemcheck:Param\nwrite(buf)\nfun:write\n}\n"
                      "{\nb\nHelgrind:Race\nfun:x\n}\n"
                      "{\nc\nMemcheck:Addr4\nfun:x\n}\n"
                      "{\n# note\nd\nDRD,Memcheck:Leak\n\nfun:x\n}\nleak:y")
                   ->len,
               2);
}

Test(rules, errors_give_the_line_and_the_cause) {
  static const char *const cases[][2] = {
      {"leak:a\n\nrace:x", "f:3: expected 'leak:PATTERN'"},
      {"leak: # to do", "f:1: expected a pattern"},
      {"{\nname\nMemcheck:Leak\nfun:a\n", "f:4: expected a frame"},
      {"{\nMemcheck:Leak\nfun:a\n}", "f:3: expected the entry's name and then its type"},
      {"{\nname\nMemcheck:Laek\nfun:a\n}", "f:3: expected a type"},
      {"{\nname\nMemcheck:Cond\nfun:a\n" ENTRY("fun:b"), "f:5: expected '}'"},
      {ENTRY("..."), "f:5: expected at least one frame"},
      {ENTRY("match-leak-kinds: most\nfun:a"), "f:4: expected leak kinds"},
      {ENTRY("src:a.c:x"), "f:4: expected 'src:FILE'"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GError *error = NULL;
    cr_assert_not(rules_parse(rules_new(), "f", cases[i][0], &error), "%s", cases[i][0]);
    assert_contains(error->message, cases[i][1]);
  }
}

Test(rules, files_are_read_as_people_save_them) {
  static const char windows[] = "\xEF\xBB\xBFleak:a\r\n\r\nleak:b\r";
  static const char wide[] = "\xFF\xFEl\0e\0a\0k\0:\0a\0\r\0\n\0";
  cr_assert_str_eq(text_file_decode("f", windows, sizeof windows - 1, NULL), "leak:a\n\nleak:b\n");
  cr_assert_str_eq(text_file_decode("f", wide, sizeof wide - 1, NULL), "leak:a\n");
  GError *error = NULL;
  cr_assert_null(text_file_decode("f", "\nleak:\0a", 8, &error));
  assert_contains(error->message, "f:2: a NUL byte");
  error = NULL;
  cr_assert_not(rules_load(rules_new(), "/dev/zero", &error));
  assert_contains(error->message, "larger than the limit");
}

static struct report *structure_less(const char *rules) {
  struct report *report = empty_report();
  struct finding *finding = add_leak(report, "table main", 1);
  add_held(finding, "row main", 20);
  add_held(finding, "cell main", 300);
  suppress_findings(report, parsed(rules));
  return report;
}

static uint64_t bytes_left(const char *rules) {
  struct report *report = structure_less(rules);
  uint64_t left = tally_failures(report->findings).total.bytes;
  cr_assert_eq(left + report->suppressed.bytes, 321);
  return left;
}

Test(suppress, a_head_hides_what_it_holds_and_a_member_only_itself) {
  cr_assert_eq(bytes_left("leak:table"), 0);
  cr_assert_eq(bytes_left("leak:row"), 301);
  cr_assert_eq(bytes_left("leak:row\nleak:table"), 0);
}

Test(suppress, kinds_limit_a_rule) {
  cr_assert_eq(bytes_left(ENTRY("match-leak-kinds: indirect\nfun:malloc")), 1);
  cr_assert_eq(bytes_left(ENTRY("match-leak-kinds: possible, reachable\nfun:malloc")), 321);
}

Test(suppress, unused_rules_are_listed_if_they_could_have_matched) {
  const char *summary = rendered(render_summary, structure_less("leak:row\nleak:idle\n" ENTRY(
                                                     "match-leak-kinds: reachable\nfun:malloc")));
  assert_contains(summary, "gleaner: unused suppression f:2: leak:idle\n"
                           "gleaner: 20 bytes in 1 block suppressed by 1 rule\n");
}

Test(suppress, generated_rules_hide_their_findings_and_no_others) {
  void (*const writers[])(const struct rendering *) = {render_valgrind_rules,
                                                       render_sanitizer_rules};
  for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
    struct report *report = empty_report();
    add_held(add_leak(report, "table main", 1), "row", 20);
    add_leak(report, "a$b#c\"<\xff\n} main", 2);
    add_leak(report, "?@/opt/libx.so.1", 4);
    GPtrArray *rules = parsed(rendered(writers[i], report));
    add_leak(report, "table2 main", 5000);
    suppress_findings(report, rules);
    cr_assert_eq(tally_failures(report->findings).total.bytes, 5000);
  }
}

Test(suppress, no_generated_rule_hides_all_that_a_thread_does) {
  struct report *report = empty_report();
  add_leak(report, "strdup@/lib/libc.so.6 main ?@/lib/libc.so.6", 1);
  add_leak(report, "worker start_thread@/lib/libc.so.6", 2);
  const char *text = rendered(render_sanitizer_rules, report);
  cr_assert_eq(parsed(text)->len, 0, "%s", text);
  assert_contains(text, "# No rule for main");
  cr_assert_eq(parsed(rendered(render_valgrind_rules, report))->len, 2);
}

Test(suppress, a_rule_that_names_only_a_stripped_file_says_so) {
  struct report *report = empty_report();
  add_leak(report, "? ?", 1);
  assert_contains(rendered(render_sanitizer_rules, report), "# app has no symbols");
  assert_contains(rendered(render_valgrind_rules, report), "# app has no symbols");
}
