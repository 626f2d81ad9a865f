/* A line on a terminal's standard error that tells how far a long step has come. Short steps show
 * nothing. */
#ifndef GLEANER_REPORT_HEAP_PROGRESS_H
#define GLEANER_REPORT_HEAP_PROGRESS_H

#include <stdint.h>

enum { PROGRESS_INTERVAL = 1 << 18 };

/* `step` is such as "reading", stays valid, and is done for each of `blocks`. */
void progress_begin(const char *step, uint64_t blocks);
void progress_show(uint64_t done);

static inline void progress_at(uint64_t done) {
  if (done % PROGRESS_INTERVAL == 0) progress_show(done);
}

/* Erases the line. */
void progress_end(void);

#endif
