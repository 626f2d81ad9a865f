/* The gleaner command and `gleaner run`. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/command.h"

#define GLEANER(...) ARGS(built_command(), __VA_ARGS__)

static void assert_fails(struct outcome outcome, int status, const char *message) {
  assert_status(outcome, status);
  assert_contains(outcome.err, message);
  cr_assert_str_empty(outcome.out);
}

static const char *script(const char *name, const char *content) {
  const char *path = write_whole_file(temp_path(name), content);
  cr_assert(chmod(path, S_IRWXU) == 0);
  return path;
}

static const char *copy_of_empty(void) {
  assert_status(RUN(ARGS("cp", built_program("empty"), temp_path("copy"))), 0);
  return temp_path("copy");
}

Test(command, prints_help_and_version) {
  struct outcome help = RUN(GLEANER("--help"));
  assert_status(help, 0);
  assert_contains(help.out, "gleaner run");
  help = RUN(GLEANER("run", "--help"), .env = ARGS("GLEANER_OPTIONS=faulty"));
  assert_status(help, 0);
  assert_contains(help.out, "--every=SIZE");
  cr_assert_str_eq(RUN(GLEANER("--version")).out, "gleaner " PACKAGE_VERSION "\n");
}

Test(command, names_a_mistake_and_the_choices_before_the_program_starts) {
  assert_fails(RUN(ARGS(built_command())), 125, "the subcommands are run");
  assert_fails(RUN(GLEANER("rnu")), 125, "unknown subcommand 'rnu'");
  assert_fails(RUN(GLEANER("run")), 125, "no command given");
  assert_fails(RUN(GLEANER("run", "--evry=1M", "echo", "ran")), 125, "'--evry'");
  assert_fails(RUN(GLEANER("run", "-xy", "echo", "ran")), 125, "--every");
  assert_fails(RUN(GLEANER("run", "--every")), 125, "'--every' needs a value");
  assert_fails(RUN(GLEANER("run", "--reclaim=maybe", "echo", "ran")), 125, "yes|all|no|force");
  assert_fails(RUN(GLEANER("run", "echo", "ran"), .env = ARGS("GLEANER_OPTIONS=evry=1")), 125,
               "GLEANER_OPTIONS: unknown option 'evry'");
  assert_fails(RUN(GLEANER("run", "--stats", temp_path("no/file"), "echo", "ran")), 125,
               "No such file or directory");
}

Test(run, passes_on_streams_arguments_and_status) {
  struct outcome outcome =
      RUN(GLEANER("run", "sh", "-c", "cat; echo \"$0\" >&2; exit 7", "--every= x"), .input = "in");
  assert_status(outcome, 7);
  cr_assert_str_eq(outcome.out, "in");
  cr_assert_str_eq(outcome.err, "--every= x\n");
}

Test(run, passes_on_signals) {
  struct child child = START(GLEANER("run", "--", "sh", "-c", "echo up; exec sleep 100"));
  await_output(child, "up");
  kill(child.pid, SIGTERM);
  assert_status(finish_command(child), 128 + SIGTERM);
}

Test(run, keeps_other_preloads) {
  struct outcome outcome =
      RUN(GLEANER("run", "cat", "/proc/self/maps"), .env = ARGS("LD_PRELOAD=libm.so.6"));
  assert_contains(outcome.out, "/libgleaner.so");
  assert_contains(outcome.out, "/libm.so.6");
}

Test(run, adds_to_the_environments_options_and_makes_paths_absolute) {
  struct outcome outcome = RUN(
      GLEANER("run", "--every=2M", "--stats=a:b", "printenv", "GLEANER_OPTIONS"),
      .env = ARGS("GLEANER_OPTIONS=every=1:reclaim=no:log=syslog"), .directory = temp_directory());
  assert_contains(outcome.out, "reclaim=no");
  assert_contains(outcome.out, "every=2097152");
  assert_contains(outcome.out, "log=syslog");
  assert_contains(outcome.out, formatted("stats=%s/a\\:b", temp_directory()));
}

Test(run, finds_commands_as_the_shell_does) {
  const char *const *path = ARGS(formatted("PATH=%s:/usr/bin:/bin", temp_directory()));
  write_whole_file(temp_path("true"), "not executable");
  write_whole_file(temp_path("plain"), "not executable");
  script("bare", "exit 9\n");
  assert_status(RUN(GLEANER("run", "true"), .env = path), 0);
  assert_status(RUN(GLEANER("run", "bare"), .env = path), 9);
  assert_fails(RUN(GLEANER("run", "plain"), .env = path), 126, "Permission denied");
  assert_fails(RUN(GLEANER("run", "absent"), .env = path), 127, "absent: command not found");
  assert_fails(RUN(GLEANER("run", temp_directory())), 126, "Is a directory");
  assert_fails(RUN(GLEANER("run", script("orphan", "#!/absent\n"))), 127, "interpreter");
  assert_status(RUN(GLEANER("run", script("loop", formatted("#!%s\n", temp_path("loop"))))), 126);
}

Test(run, refuses_static_programs_and_their_scripts) {
  const char *program = built_program("empty_static");
  const char *reason = "is statically linked";
  assert_fails(RUN(GLEANER("run", program)), 125, reason);
  assert_fails(RUN(GLEANER("run", built_program("empty_static_pie"))), 125, reason);
  assert_fails(RUN(GLEANER("run", script("a", formatted("#! %s -x\n", program)))), 125, reason);
  assert_fails(RUN(GLEANER("run", script("b", "#!/usr/bin/env empty_static\n")),
                   .env = ARGS(formatted("PATH=%s", built_program("")))),
               125, reason);
}

Test(run, refuses_privileged_programs) {
  const char *program = copy_of_empty();
  assert_status(RUN(GLEANER("run", program)), 0);
  cr_assert(chmod(program, S_IRWXU | S_ISUID) == 0);
  assert_fails(RUN(GLEANER("run", program)), 125, "is setuid");
  cr_assert(chmod(program, S_IRWXU | S_IXGRP | S_ISGID) == 0);
  assert_fails(RUN(GLEANER("run", program)), 125, "is setgid");
}

Test(run, refuses_another_architecture) {
  const char *program = copy_of_empty();
  int descriptor = open(program, O_WRONLY);
  Elf64_Half machine = EM_S390;
  cr_assert(pwrite(descriptor, &machine, sizeof machine, offsetof(Elf64_Ehdr, e_machine)) > 0);
  close(descriptor);
  assert_fails(RUN(GLEANER("run", program)), 125, "another architecture");
}

Test(run, works_from_a_path_that_the_loader_would_split) {
  const char *home = temp_path("a b:$LIB");
  assert_status(
      RUN(ARGS("sh", "-c", "mkdir -p \"$0/.libs\"; cp \"$1\" \"$0\"; cp \"$2\" \"$0/.libs\"", home,
               built_command(), formatted("%s.0", built_library()))),
      0);
  for (int run = 0; run < 2; run++) {
    struct outcome outcome =
        RUN(ARGS(formatted("%s/gleaner", home), "run", "env", "cat", "/proc/self/maps"),
            .env = ARGS(formatted("XDG_RUNTIME_DIR=%s", temp_directory())));
    cr_assert_str_empty(outcome.err);
    assert_contains(outcome.out, formatted("%s/.libs/libgleaner.so", home));
  }
}

Test(run, statistics_on_a_standard_stream_join_what_is_there) {
  struct outcome outcome =
      RUN(ARGS("sh", "-c", "echo earlier >&2; exec \"$0\" run --stats=/dev/stderr \"$1\"",
               built_command(), built_program("empty")));
  assert_status(outcome, 0);
  assert_contains(outcome.err, "earlier\n{\n  \"collections\": 0");
}
