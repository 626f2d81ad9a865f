/* Reports on the process that --pid names: the other body of `gleaner leaks` and `gleaner heap`. */
#ifndef GLEANER_CLI_CHECKED_PROCESS_H
#define GLEANER_CLI_CHECKED_PROCESS_H

#include "cli/subcommand.h"
#include "report/report.h"

/* As checked_run. */
int checked_process(const struct invocation *invocation, struct report *report);

#endif
