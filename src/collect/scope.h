/* How much a collection traces.
 *
 * A partial one presumes that some blocks are still live, and scans them in order of address. That
 * can only keep too much, and so is always safe. It is chosen while it keeps about as much as the
 * last whole collection did. */
#ifndef GLEANER_COLLECT_SCOPE_H
#define GLEANER_COLLECT_SCOPE_H

#include "base/bits.h"

enum scope {
  SCOPE_WHOLE,
  SCOPE_UNSETTLED, /* Presumes the full spans in which nothing has died for a while. */
  SCOPE_FREED,     /* Presumes all that has not been freed, for free=safe. */
};

/* All zero at first. */
struct scope_history {
  enum scope next;
  size_t unfreed_after_whole;
  unsigned partials_in_a_row;
  unsigned setbacks; /* Each doubles the time that a span takes to settle. */
};

struct scope_outcome {
  size_t unfreed;    /* Reached, and not freed. */
  size_t newly_dead; /* Forgotten. */
  size_t released;   /* Freed, and no longer held. */
  /* Some retained blocks lead to garbage that was left unmarked (mark/ambiguous.h). Presuming them
   * would retain all of it. */
  bool is_truncated;
};

/* Sets `next`. */
void scope_learn(struct scope_history *history, enum scope scope, struct scope_outcome outcome);

/* Before marking. */
void scope_presume(const struct scope_history *history, enum scope scope);

#endif
