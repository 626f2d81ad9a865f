#include "collect/scope.h"

#include "mark/mark.h"
#include "mark/marker.h"

enum {
  CYCLES_TO_SETTLE = 2,
  MOST_SETBACKS = 5,
  /* Settled data that dies goes unnoticed until the next whole collection. */
  MOST_PARTIALS_IN_A_ROW = 15,
};

#define LEAST_DRIFT MIB

static bool is_settled(const struct scope_history *history, const struct span *span) {
  return span->settled_cycles >= CYCLES_TO_SETTLE << history->setbacks &&
         span->block_size <= INLINE_BLOCK_LIMIT;
}

void scope_presume(const struct scope_history *history, enum scope scope) {
  if (scope == SCOPE_WHOLE) return;
  for (struct span *span = NULL; (span = span_after(span));)
    if (scope == SCOPE_FREED || is_settled(history, span)) mark_presume(span, BLOCK_LIVE);
}

static bool has_drifted(const struct scope_history *history, size_t unfreed, size_t divisor) {
  return excess(unfreed, history->unfreed_after_whole) >
         max_size(LEAST_DRIFT, history->unfreed_after_whole / divisor);
}

static enum scope after_whole(const struct scope_history *history, struct scope_outcome outcome) {
  if (outcome.newly_dead < outcome.released / 64) return SCOPE_FREED;
  return outcome.is_truncated || has_drifted(history, outcome.unfreed, 8) ? SCOPE_WHOLE
                                                                          : SCOPE_UNSETTLED;
}

void scope_learn(struct scope_history *history, enum scope scope, struct scope_outcome outcome) {
  if (scope == SCOPE_WHOLE) {
    /* The partial collections before it were keeping the dead. */
    bool was_misled = history->partials_in_a_row &&
                      history->partials_in_a_row < MOST_PARTIALS_IN_A_ROW &&
                      !has_drifted(history, outcome.unfreed, 16);
    if (was_misled && history->setbacks < MOST_SETBACKS) history->setbacks++;
    history->next = after_whole(history, outcome);
    history->unfreed_after_whole = outcome.unfreed;
    history->partials_in_a_row = 0;
  } else if (++history->partials_in_a_row == MOST_PARTIALS_IN_A_ROW ||
             has_drifted(history, outcome.unfreed, scope == SCOPE_FREED ? 2 : 8)) {
    history->next = SCOPE_WHOLE;
  }
}
