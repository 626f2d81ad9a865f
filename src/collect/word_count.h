/* Counts the words in live memory that could be encoded pointers, into the word counters of the
 * site table. Runs between the two marking phases, and requires what marking does. */
#ifndef GLEANER_COLLECT_WORD_COUNT_H
#define GLEANER_COLLECT_WORD_COUNT_H

#include "roots/root.h"

/* Counts in `roots` and in the black blocks. The samples of the site table are up to date. */
void word_count_run(struct root_set roots);

#endif
