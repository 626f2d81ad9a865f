#include <criterion/criterion.h>
#include <string.h>

#include "base/options.h"

static struct options parsed(const char *text) {
  struct options options = {0};
  char storage[512];
  struct text error = text_over(storage, sizeof storage);
  cr_assert(options_parse(&options, text, &error), "%s", storage);
  return options;
}

static void assert_refused(const char *text, const char *expected) {
  struct options options = {0};
  char storage[512];
  struct text error = text_over(storage, sizeof storage);
  cr_assert_not(options_parse(&options, text, &error), "%s", text);
  cr_assert(strstr(storage, expected), "%s", storage);
}

Test(options, nothing_gives_the_defaults) {
  cr_assert_eq(parsed(NULL).reclaim, RECLAIM_YES);
  cr_assert_eq(parsed(" :: \r\n").every, 0);
}

Test(options, case_and_blanks_are_ignored_and_the_last_value_wins) {
  struct options options = parsed("reclaim=no: Every = 8m :LOG=Syslog:RECLAIM=Force\r\n");
  cr_assert_eq(options.reclaim, RECLAIM_FORCE);
  cr_assert_eq(options.every, 8 * MIB);
  cr_assert_str_eq(options.log, "syslog");
}

Test(options, sizes_take_units) {
  cr_assert_eq(parsed("every=4096").every, 4096);
  cr_assert_eq(parsed("every=64KB").every, 64 * KIB);
  cr_assert_eq(parsed("every=3GiB").every, 3 * GIB);
  const char *faulty[] = {"every=",    "every=-1",        "every=1.5M",
                          "every=8MM", "every=99999999T", "every=99999999999999999999999"};
  for (size_t i = 0; i < COUNT_OF(faulty); i++) assert_refused(faulty[i], "a size such as");
}

Test(options, errors_name_the_fault_and_the_choices) {
  assert_refused("evry=1M", "unknown option 'evry'");
  assert_refused("evry=1M", "every");
  assert_refused("=1", "unknown option ''");
  assert_refused("reclaim=n", "'n' for option 'reclaim'; expected yes|all|no|force");
  assert_refused("reclaim=yes|no", "expected yes|all|no|force");
  assert_refused("stats", "needs a value");
}

Test(options, a_long_path_is_refused_rather_than_cut) {
  char text[2 * PATH_MAX] = "stats=";
  memset(text + strlen(text), 'a', PATH_MAX - 1);
  struct options options = parsed(text);
  cr_assert_eq(strlen(options.stats), PATH_MAX - 1);
  text[strlen(text)] = 'a';
  assert_refused(text, "a shorter path");
}

Test(options, formatted_options_read_back_exactly) {
  struct options given = {.reclaim = RECLAIM_FORCE, .every = KIB, .stats = " a:b\\c=d e\\ "};
  char storage[OPTIONS_TEXT_BYTES];
  struct text list = text_over(storage, sizeof storage);
  options_format(&given, &list);
  struct options options = parsed(storage);
  cr_assert_str_eq(options.stats, given.stats);
  cr_assert_eq(options.every, KIB);
  cr_assert_eq(options.reclaim, RECLAIM_FORCE);
  cr_assert_not(strstr(storage, "log="));
}

Test(options, those_that_the_command_sets_are_read_but_never_offered) {
  struct options options = parsed("mode=leaks:show=possible:records=/a");
  cr_assert(options.mode == MODE_LEAKS && options.show == SHOW_POSSIBLE);
  cr_assert_str_eq(options.records, "/a");
  char storage[512];
  struct text error = text_over(storage, sizeof storage);
  cr_assert_not(options_parse(&options, "other=1", &error));
  cr_assert(strstr(storage, "stacks") && !strstr(storage, "records"));
}
