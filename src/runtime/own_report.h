/* The report of a process that runs without the `gleaner` command. */
#ifndef GLEANER_RUNTIME_OWN_REPORT_H
#define GLEANER_RUNTIME_OWN_REPORT_H

#include "base/range.h"

/* Keeps a copy of standard error, since many programs close it on their way out. */
void own_report_start(void);

/* Drops the copy: a daemon must not hold its parent's pipe open. */
void own_report_after_fork(void);

/* Has the installed command name and print the records of a check or an audit, or else prints them
 * as module+offset. Needs every signal blocked; one call at a time. */
void own_report_print(struct range records);

#endif
