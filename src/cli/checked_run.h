/* Runs a command with every process checked, and reports on them all: the body of `gleaner leaks`,
 * `gleaner audit` and `gleaner heap`. */
#ifndef GLEANER_CLI_CHECKED_RUN_H
#define GLEANER_CLI_CHECKED_RUN_H

#include "cli/subcommand.h"
#include "report/report.h"

void checked_run_only(const char *glob);
void checked_run_allow_unchecked(const char *glob);
void checked_run_wait(const char *seconds);

/* Rows for a table of struct own_option. */
// clang-format off
#define CHECKED_RUN_OPTIONS                                                                        \
  {"only", "GLOB", "check only executables with such a name or path; repeatable",                  \
   checked_run_only, false},                                                                       \
  {"allow-unchecked", "GLOB", "do not fail because such a program cannot be checked; repeatable",  \
   checked_run_allow_unchecked, false},                                                            \
  {"wait", "SECONDS", "how long to wait for processes that outlive the command (default 10)",      \
   checked_run_wait, false}
// clang-format on

/* `report` is new, and says which kinds of finding to list. Gives the exit status. */
int checked_run(struct invocation *invocation, struct report *report);

#endif
