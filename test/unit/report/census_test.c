#include "report/census.h"

#include <errno.h>

#include "support/command.h"
#include "unit/report/synthetic.h"

#define TAKE(...) take((GString *[]){__VA_ARGS__, NULL})

enum { SHELL = 10, CHILD = 11 };

static const char *obstacle(const char *path) {
  return strstr(path, "static") ? formatted("%s is statically linked", path) : NULL;
}

static struct census_rules rules = {.command = &(struct launch){{.pid = SHELL}, "/bin/shell"},
                                    .obstacle = obstacle};

static struct report *take(GString **streams) {
  GPtrArray *images = g_ptr_array_new();
  for (; *streams; streams++) g_ptr_array_add(images, image_of(*streams));
  struct report *report = report_new(REPORT_LEAKS);
  census_take(report, images, &rules);
  return report;
}

static GPtrArray *globs(const char *glob) {
  GPtrArray *list = g_ptr_array_new();
  g_ptr_array_add(list, (void *)glob);
  return list;
}

static GString *ended(GString *stream) {
  put_end(stream);
  return stream;
}

static GString *launching(GString *stream, uint64_t time, uint64_t pid, const char *path) {
  PUT(stream, RECORD_LAUNCH, path, record_launch, {time, 0, pid});
  return stream;
}

static GString *shell(void) { return stream_begin(1, SHELL, 0, "/bin/shell"); }
static GString *shell_spawning(const char *path) {
  return ended(launching(shell(), 2, CHILD, path));
}

static void expect(const struct report *report, bool complete, const char *summary_part) {
  const char *summary = rendered(render_summary, report);
  assert_contains(summary, summary_part);
  cr_assert_eq(report_is_complete(report), complete, "%s", summary);
}

Test(census, fork_and_exec_are_one_process) {
  GString *forked = launching(stream_begin(2, CHILD, 1, "/bin/shell"), 3, CHILD, "/bin/app");
  expect(TAKE(ended(stream_begin(4, CHILD, 0, "/bin/app")), forked, ended(shell())), true,
         "gleaner: no leaks; 2 processes checked");
}

Test(census, a_static_descendant_fails_unless_allowed_or_left_out) {
  GString *parent = shell_spawning("/bin/static");
  expect(TAKE(parent), false, "/bin/static was not checked: it is statically linked");
  rules.allow_unchecked = globs("stat*");
  expect(TAKE(parent), true, "(allowed)");
  rules.allow_unchecked = NULL;
  rules.only = globs("shell");
  expect(TAKE(parent), true, "1 left out by --only");
}

Test(census, what_a_static_program_execs_does_not_vouch_for_it) {
  expect(TAKE(shell_spawning("/bin/static"), ended(stream_begin(3, CHILD, 0, "/bin/app"))), false,
         "/bin/static was not checked");
}

Test(census, an_earlier_user_of_the_pid_does_not_vouch_for_a_launch) {
  GString *parent =
      ended(launching(launching(shell(), 2, CHILD, "/bin/app"), 9, CHILD, "/bin/app"));
  expect(TAKE(parent, ended(stream_begin(3, CHILD, 0, "/bin/app"))), false, "did not start");
}

Test(census, a_failed_exec_launches_nothing) {
  GString *stream = launching(shell(), 2, SHELL, "/bin/static");
  PUT(stream, RECORD_LAUNCH_FAILED, NULL, record_launch, {2, 0, SHELL});
  expect(TAKE(ended(stream)), true, "1 process checked");
}

Test(census, a_killed_descendant_is_named_and_fails_nothing) {
  expect(TAKE(shell_spawning("/bin/app"), stream_begin(3, CHILD, 0, "/bin/app")), true,
         "/bin/app was not checked: it was killed");
  GString *parent = launching(shell(), 2, CHILD, "/bin/app");
  PUT(parent, RECORD_SIGNAL_SENT, NULL, record_signal_sent, {3, 0, CHILD});
  expect(TAKE(ended(parent)), true, "killed as it started");
}

static bool always(const struct record_moment *process) { return process->pid; }

Test(census, one_still_running_fails) {
  rules.is_running = always;
  expect(TAKE(shell_spawning("/bin/app"), stream_begin(3, CHILD, 0, "/bin/app")), false,
         "still running");
}

Test(census, one_that_lost_its_file_fails) {
  GString *child = stream_begin(3, CHILD, 0, "/bin/app");
  ((struct stream_header *)child->str)->undelivered = ENOSPC;
  expect(TAKE(shell_spawning("/bin/app"), child), false, "could not write its records");
}

Test(census, the_command_must_be_checkable_whatever_is_selected) {
  GString *parent = launching(shell(), 2, CHILD, "/bin/app");
  put_record(parent, RECORD_UNCHECKED, "", 0, "it has its own malloc");
  rules.only = globs("app");
  expect(TAKE(parent, ended(stream_begin(3, CHILD, 0, "/bin/app"))), false, "its own malloc");
}

Test(census, no_process_checked_is_never_complete) {
  rules.only = globs("nothing");
  expect(TAKE(ended(shell())), false, "no process was checked");
}

Test(census, globs_match_names_and_tails_of_paths) {
  cr_assert(program_is_named(globs("test_*"), "/b/tests/.libs/lt-test_io"));
  cr_assert(program_is_named(globs("./tests/*"), "/b/tests/io"));
  cr_assert(program_is_named(globs("/b/*"), "/b/tests/io"));
  cr_assert_not(program_is_named(globs("test*"), "/b/tests/io"));
  cr_assert_not(program_is_named(globs("ests/*"), "/b/tests/io"));
}
