/* Accounts for every process of a run: checked, left out, or unchecked and why. */
#ifndef GLEANER_REPORT_CENSUS_H
#define GLEANER_REPORT_CENSUS_H

#include "report/image.h"
#include "report/report.h"

struct census_rules {
  const GPtrArray *only;            /* globs; NULL selects every program */
  const GPtrArray *allow_unchecked; /* globs, or NULL */
  const struct launch *command;     /* which has to be checkable whatever `only` says; or NULL */
  const char *own_executable;       /* of `gleaner`, which is no subject of a check; or NULL */

  /* Why a file would run without the library, as a sentence that names it; else NULL. */
  const char *(*obstacle)(const char *path);
  /* Asked of processes that left no word of their end. NULL if none can be running. */
  bool (*is_running)(const struct record_moment *process);
};

/* Fills in the report's processes from `images` (of struct image), which it sorts by start. Gives
 * those whose findings belong in the report. */
GPtrArray *census_take(struct report *report, GPtrArray *images, const struct census_rules *rules);

/* Counts one more process of `program` as unchecked. */
void census_add_unchecked(struct report *report, const char *program, const char *reason,
                          enum unchecked_cause cause, bool fails);

/* Whether one of `globs`, which may be NULL, matches the name or a tail of the path of the file,
 * or of the file that it is a link to. */
bool program_is_named(const GPtrArray *globs, const char *path);

#endif
