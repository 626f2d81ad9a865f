/* The report of last resort, for when the `gleaner` command cannot be run: stacks as module+offset,
 * which addr2line can name. */
#ifndef GLEANER_RUNTIME_BARE_REPORT_H
#define GLEANER_RUNTIME_BARE_REPORT_H

#include "base/range.h"

/* `records` come from this process. */
void bare_report_print(struct range records, int descriptor);

#endif
