/* A census: measures every allocation site, judges the window since the last census, and confirms
 * leaks. Runs between the two marking phases of a full collection, and requires what marking does.
 */
#ifndef GLEANER_COLLECT_CENSUS_H
#define GLEANER_COLLECT_CENSUS_H

#include "collect/census_schedule.h"
#include "roots/root.h"

/* retention_survey has run. `thread_count` is that of the program. */
struct census_result census_run(struct root_set roots, size_t thread_count,
                                struct census_limits limits);

#endif
