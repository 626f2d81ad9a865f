/* Which processes `gleaner leaks` and `gleaner audit` check, and the status that they give. */
#include <gnu/lib-names.h>
#include <signal.h>
#include <sys/stat.h>

#include "system/leaks_command.h"

#define STATIC built_program("empty_static")

Test(status, is_the_commands_if_it_failed_and_else_23_for_a_leak) {
  assert_says(LEAKS(SPILL, "keep"), 0, "no leaks; 1 process checked");
  assert_says(LEAKS(SPILL, "name"), 23, "1 leak: 10 bytes in 1 block lost");
  assert_says(LEAKS(SPILL, "name", "fail"), 3, "10 bytes in 1 block lost");
  assert_says(LEAKS(SPILL, "abort"), 128 + SIGABRT, "no process was checked");
}

Test(status, is_the_shells_if_the_command_cannot_run) {
  assert_says(LEAKS("no-such-program"), 127, "command not found");
  assert_says(LEAKS(write_whole_file(temp_path("text"), "")), 126, "Permission denied");
  const char *script = write_whole_file(temp_path("script"), "#!/no/such/interpreter\n");
  cr_assert(chmod(script, S_IRWXU) == 0);
  struct outcome outcome = LEAKS(script);
  assert_says(outcome, 127, "interpreter was not found");
  cr_assert_null(strstr(outcome.err, "sandbox"), "%s", outcome.err);
  assert_says(LEAKS("--"), 125, "no command given");
}

Test(status, descendants_keep_their_own_and_the_streams_are_the_commands) {
  struct outcome outcome = RUN(LEAKS_ARGS(SHELL("$0 name; echo $?; cat")), .input = "typed");
  assert_status(outcome, 23);
  cr_assert_str_eq(outcome.out, "0\ntyped");
}

Test(processes, one_stack_is_one_entry_across_processes) {
  struct outcome outcome = LEAKS("--only=spill", SHELL("$0 name; $0 name buffer; $0 name; :"));
  assert_says(outcome, 23, "30 bytes in 3 blocks lost\n  in 3 processes of spill");
  assert_contains(outcome.err, "2 leaks: 1,030 bytes in 4 blocks lost; 3 processes checked");
  cr_assert_lt(strstr(outcome.err, "lose_buffer"), strstr(outcome.err, "lose_name"));
}

Test(processes, a_cleared_environment_is_no_escape) {
  assert_says(LEAKS("--only=spill", "env", "-i", SPILL, "name"), 23, "lose_name");
  assert_says(LEAKS("--only=spill", SHELL("unset LD_PRELOAD; $0 name")), 23, "lose_name");
  assert_says(LEAKS("--only=spill", SHELL("unset GLEANER_OPTIONS; $0 name")), 23, "lose_name");
  assert_says(LEAKS("--only=spill", SHELL("LD_PRELOAD=libm.so.6 $0 name")), 23, "lose_name");
  assert_says(LEAKS("--only=spill", SHELL("GLEANER_OPTIONS=every=1G $0 name")), 23, "lose_name");
}

Test(processes, only_leaves_out_the_rest_but_never_everything) {
  const char *script = "cp $0 test_a; $0 name; ./test_a; :";
  assert_says(LEAKS("--only=test_*", SHELL(script)), 0, "1 process checked; 3 left out by --only");
  assert_says(LEAKS("--only=test_*", "--only=programs/sp*", SHELL(script)), 23, "lose_name");
  assert_says(LEAKS("--only=tset_*", SHELL(script)), 125, "--only matched no executable");
}

Test(processes, only_knows_where_libtool_keeps_a_program) {
  in_temp_directory("mkdir -p tests/.libs; cp $0 tests/.libs/a; cp $0 tests/.libs/lt-b");
  assert_says(
      LEAKS("--only=tests/a", "--only=tests/b", SHELL("tests/.libs/a; tests/.libs/lt-b; :")), 0,
      "2 processes checked");
}

Test(processes, only_finds_a_program_behind_a_link_or_the_loader) {
  const char *linked = "mkdir tests; cd tests; ln -s $0 test_a; ./test_a name; :";
  assert_says(LEAKS("--only=tests/test_*", SHELL(linked)), 23, "lose_name");
  assert_says(LEAKS("--only=spill", SHELL("$0; /lib64/" LD_SO " $0 name; :")), 23, "lose_name");
}

Test(processes, a_command_that_cannot_be_checked_is_refused) {
  assert_says(LEAKS(STATIC), 125, "empty_static is statically linked");
  assert_says(LEAKS("--allow-unchecked=*", STATIC), 125, "no process was checked");
}

Test(processes, a_descendant_that_cannot_be_checked_fails_unless_allowed_or_left_out) {
  const char *script = formatted("%s; $0", STATIC);
  assert_says(LEAKS(SHELL(script)), 125, "empty_static was not checked: it is statically linked");
  assert_says(LEAKS("--allow-unchecked=*_static", SHELL(script)), 0, "linked (allowed)");
  assert_says(LEAKS("--allow-unchecked=other", SHELL(script)), 125, "incomplete");
  assert_says(LEAKS("--only=spill", SHELL(script)), 0, "no leaks");
  script = formatted("%s; $0", built_program("leak_own_malloc"));
  assert_says(LEAKS(SHELL(script)), 125, "its own malloc");
}

Test(processes, a_setuid_program_is_never_green) {
  in_temp_directory("cp $0 mighty && chmod u+s mighty");
  assert_says(LEAKS("./mighty"), 125, "is setuid");
  /* The loader takes notice only if the user changes. */
  if (RUN(ARGS("sh", "-c", "chown 65534 mighty && chmod u+s mighty"), .directory = temp_directory())
          .status)
    return;
  struct outcome outcome = LEAKS(SHELL("./mighty name; :"));
  /* A file system that is mounted nosuid leaves it an ordinary program. */
  assert_contains(outcome.err, outcome.status == 23 ? "lose_name" : "not checked: it is setuid");
  cr_assert(outcome.status == 23 || outcome.status == 125);
}

Test(processes, a_sanitizer_build_is_never_green) {
  const char *source = source_path("test/programs/spill.c");
  if (RUN(ARGS("cc", "-fsanitize=address", "-o", temp_path("asan"), source)).status)
    cr_skip_test("the compiler has no AddressSanitizer");
  assert_says(LEAKS(SHELL("./asan; $0")), 125, "built with a sanitizer");
  assert_says(LEAKS("./asan"), 125, "asan is built with a sanitizer");
  assert_says(LEAKS("--allow-unchecked=asan", SHELL("./asan && $0")), 0, "(allowed)");
}

Test(processes, one_that_the_command_killed_is_named_and_fails_nothing) {
  assert_says(LEAKS(SHELL("mkfifo f; $0 name wait >f & read _ <f; kill -9 $!; wait; :")), 0,
              "spill was not checked: it was killed");
  const char *at_once = "for _ in 1 2 3 4 5 6 7 8 9; do $0 wait & kill -9 $!; done; wait; :";
  assert_says(LEAKS(SHELL(at_once)), 0, "no leaks");
}

Test(processes, one_that_outlives_the_command_is_awaited_but_not_for_ever) {
  assert_says(LEAKS("--only=spill", "--wait=100", SHELL("(sleep 0.2; $0 name) &")), 23,
              "lose_name");
  assert_says(LEAKS("--wait=0", SHELL("mkfifo f; $0 wait >f & read _ <f")), 125,
              "spill was not checked: it was still running");
}

Test(processes, those_of_a_run_further_in_count_in_both) {
  const char *inner = formatted("%s leaks --output=/dev/null $0", built_command());
  assert_says(LEAKS(SHELL(formatted("%s keep; :", inner))), 0, "no leaks; 2 processes checked");
  assert_says(LEAKS("--only=spill", SHELL(formatted("%s name; :", inner))), 23, "lose_name");
  const char *heap = formatted("%s heap --output=/dev/null $0 name; :", built_command());
  assert_says(LEAKS(SHELL(heap)), 125, "in another mode");
}

Test(processes, bare_system_calls_are_no_escape) {
  const char *program = built_program("leak_processes");
  assert_says(LEAKS(program, "launches_by_system_call"), 23, "20 bytes in 2 blocks lost; 2 proc");
  assert_says(LEAKS(program, "in_child_without_handlers"), 23, "10 bytes in 1 block lost; 2 proc");
  assert_says(LEAKS(program, "without_handlers_after_threads"), 125, "made it without fork");
}

Test(processes, two_thousand_are_all_counted) {
  const char *script = "i=0; while [ $i -lt 2000 ]; do $0 name; i=$((i + 1)); done";
  struct outcome outcome = LEAKS("--only=spill", SHELL(script));
  assert_says(outcome, 23, "1 leak: 20,000 bytes in 2,000 blocks lost; 2,000 processes checked");
  cr_assert_lt(outcome.peak_bytes, 100 << 20);
}

Test(signals, go_on_to_the_command_which_still_reports) {
  static const int numbers[] = {SIGTERM, SIGINT};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    signal(numbers[i], SIG_DFL);
    struct child child = START(LEAKS_ARGS(SPILL, "name", "wait"));
    await_output(child, "ready");
    kill(child.pid, numbers[i]);
    assert_says(finish_command(child), 128 + numbers[i], "lose_name");
  }
}

Test(records, leave_nothing_behind_and_their_loss_is_never_green) {
  const char *const *env = ARGS(formatted("TMPDIR=%s", temp_directory()));
  assert_status(RUN(LEAKS_ARGS(SPILL, "name"), .env = env), 23);
  cr_assert_str_empty(in_temp_directory("find . -name 'gleaner-*'"));
  assert_says(RUN(LEAKS_ARGS(SHELL("rm -r \"$TMPDIR\"/gleaner-*; $0")), .env = env), 125,
              "was removed");
  assert_says(RUN(LEAKS_ARGS(SPILL), .env = ARGS("TMPDIR=/no/such")), 125, "set TMPDIR");
}

Test(audit, says_how_much_it_checked_and_what_it_cannot_prove) {
  struct outcome outcome = RUN(ARGS(built_command(), "audit", SHELL("$0 name; $0 record; :")));
  assert_says(outcome, 0, "no hidden pointers found; 3 processes checked");
  assert_contains(outcome.err, "cannot prove");
  assert_status(RUN(ARGS(built_command(), "audit", SPILL, "fail")), 3);
  assert_says(RUN(ARGS(built_command(), "audit", STATIC)), 125, "statically linked");
}
