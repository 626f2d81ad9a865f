#include "cli/checked_run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/executable.h"
#include "cli/fail.h"
#include "cli/launch.h"
#include "cli/records_directory.h"
#include "cli/report_request.h"
#include "cli/supervisor.h"
#include "report/census.h"
#include "report/gather.h"
#include "report/user_text.h"

enum { DEFAULT_WAIT_SECONDS = 10, LONGEST_WAIT_SECONDS = 1000000 };

static struct {
  GPtrArray *only;
  GPtrArray *allow_unchecked;
  double wait_seconds;
} settings = {.wait_seconds = DEFAULT_WAIT_SECONDS};

static void add_glob(GPtrArray **globs, const char *glob) {
  if (!*globs) *globs = g_ptr_array_new();
  g_ptr_array_add(*globs, (void *)glob);
}

void checked_run_only(const char *glob) { add_glob(&settings.only, glob); }

void checked_run_allow_unchecked(const char *glob) { add_glob(&settings.allow_unchecked, glob); }

void checked_run_wait(const char *seconds) {
  char *end;
  double value = g_ascii_strtod(seconds, &end);
  if (end == seconds || (*end && strcmp(end, "s") != 0) ||
      !(value >= 0 && value <= LONGEST_WAIT_SECONDS))
    fail(EXIT_GLEANER_FAILED, "invalid value '%s' for option 'wait'; expected 0 to %d seconds",
         seconds, LONGEST_WAIT_SECONDS);
  settings.wait_seconds = value;
}

static const char *quoted_command(char *const *command) {
  static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
  g_autoptr(GString) line = g_string_new(NULL);
  for (char *const *word = command; *word; word++) {
    g_autofree char *quoted = g_shell_quote(*word);
    g_string_append_printf(line, "%s%s", word == command ? "" : " ",
                           **word && !(*word)[strspn(*word, plain)] ? *word : quoted);
  }
  return printable(line->str);
}

/* Asked only while some descendant survives, so one that cannot be looked up may be it. */
static bool is_running(const struct record_moment *process) {
  struct stat own;
  if (process->pid_namespace && stat("/proc/self/ns/pid", &own) == 0 &&
      own.st_ino != process->pid_namespace)
    return true;
  return process->pid && process->pid <= INT_MAX &&
         (kill((pid_t)process->pid, 0) == 0 || errno == EPERM);
}

static void set_library_options(struct options *options, enum report_kind kind) {
  options->mode = kind == REPORT_AUDIT ? MODE_AUDIT : MODE_LEAKS;
  options->ends_with_graph = kind == REPORT_HEAP;
  const char *records = records_directory_create(options->records);
  if (g_strlcpy(options->records, records, sizeof options->records) >= sizeof options->records)
    fail(EXIT_GLEANER_FAILED, "TMPDIR is too long");
}

int checked_run(struct invocation *invocation, struct report *report) {
  const char *path = launch_find(invocation->command);
  char *absolute = g_canonicalize_filename(path, NULL);
  const char *obstacle = executable_obstacle(path);
  if (obstacle && !program_is_named(settings.allow_unchecked, absolute))
    fail(EXIT_GLEANER_FAILED,
         "cannot check the command: %s\n"
         "gleaner: to run it all the same, and check what it starts, name it in "
         "--allow-unchecked=GLOB",
         obstacle);
  request_settle();
  set_library_options(&invocation->options, report->kind);
  launch_export(&invocation->options);

  struct supervised run = supervise(path, invocation->command, settings.wait_seconds);
  report->command = quoted_command(invocation->command);
  report->command_status = run.status;
  GPtrArray *images = records_directory_drain(report);
  supervisor_release_signals();
  /* It never started, and launch_exec or the loader has said why. */
  if (!images->len && (run.status == EXIT_CANNOT_EXECUTE || run.status == EXIT_NOT_FOUND))
    return run.status;

  g_autofree char *own_executable = g_file_read_link("/proc/self/exe", NULL);
  const struct census_rules rules = {
      .own_executable = own_executable,
      .only = settings.only,
      .allow_unchecked = settings.allow_unchecked,
      .command = &(struct launch){{.pid = (uint64_t)run.pid}, absolute},
      .obstacle = executable_obstacle,
      .is_running = run.survivors ? is_running : NULL,
  };
  g_autoptr(GPtrArray) selection = census_take(report, images, &rules);
  gather_findings(report, selection);
  return request_fulfil(report, (uint64_t)run.pid);
}
