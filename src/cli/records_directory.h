/* The private directory in which the processes of a run leave their streams (graph/records.h). */
#ifndef GLEANER_CLI_RECORDS_DIRECTORY_H
#define GLEANER_CLI_RECORDS_DIRECTORY_H

#include "report/report.h"

/* Makes it under TMPDIR, or fails. Gives its absolute path. It is removed when this process exits,
 * if not before. `enclosing` is "", or the directory of a run that this one is part of, which will
 * get a copy of each stream. */
const char *records_directory_create(const char *enclosing);

/* Gives a struct image for each stream, and removes the directory. A stream that cannot be read
 * goes into the report as a process that was not checked. */
GPtrArray *records_directory_drain(struct report *report);

#endif
