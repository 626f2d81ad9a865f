/* gleaner leaks. */
#include "cli/checked_process.h"
#include "cli/checked_run.h"
#include "cli/inquirer.h"
#include "cli/report_request.h"

static int leaks(struct invocation *invocation) {
  struct report *report = report_new(REPORT_LEAKS);
  report->lists_kind[FINDING_POSSIBLY_LOST] = invocation->options.show >= SHOW_POSSIBLE;
  report->lists_kind[FINDING_STILL_REACHABLE] = invocation->options.show >= SHOW_REACHABLE;
  return inquirer_pid() ? checked_process(invocation, report) : checked_run(invocation, report);
}

static const struct own_option own_options[] = {
    PID_OPTION, CHECKED_RUN_OPTIONS, REPORT_OPTIONS, BASELINE_OPTIONS, {0}};

const struct subcommand leaks_subcommand = {
    .name = "leaks",
    .usage = "[OPTIONS] -- COMMAND [ARGUMENT...] | --pid=PID",
    .summary = "Run COMMAND, and report the memory that it or any process it starts has lost; "
               "or report on a process that is running.",
    .own_options = own_options,
    .main = leaks,
};
