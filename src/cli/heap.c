/* gleaner heap. */
#include "cli/checked_process.h"
#include "cli/checked_run.h"
#include "cli/fail.h"
#include "cli/inquirer.h"
#include "cli/report_request.h"

enum { DEFAULT_TOP = 20 };

static guint top = DEFAULT_TOP;

static void take_top(const char *text) {
  guint64 count = G_MAXUINT;
  if (g_ascii_strcasecmp(text, "all") != 0 &&
      !g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT, &count, NULL))
    fail(EXIT_GLEANER_FAILED, "invalid value '%s' for option 'top'; expected a count or all", text);
  top = (guint)count;
}

static int heap(struct invocation *invocation) {
  struct report *report = report_new(REPORT_HEAP);
  report->most_listed = top;
  return inquirer_pid() ? checked_process(invocation, report) : checked_run(invocation, report);
}

static const struct own_option own_options[] = {
    PID_OPTION,
    CHECKED_RUN_OPTIONS,
    OUTPUT_OPTIONS,
    {"top", "COUNT|all", "how many entries text, sarif and junit list (default 20)", take_top,
     false},
    {"baseline", "FILE", "show what has grown since this earlier JSON report", request_earlier_heap,
     false},
    {"fail-on-growth", NULL, "exit 23 if anything has grown", request_growth_fails, false},
    {0}};

const struct subcommand heap_subcommand = {
    .name = "heap",
    .usage = "[OPTIONS] -- COMMAND [ARGUMENT...] | --pid=PID",
    .summary = "Report what holds the memory that is still reachable when COMMAND exits, "
               "or in a process that is running.",
    .own_options = own_options,
    .main = heap,
};
