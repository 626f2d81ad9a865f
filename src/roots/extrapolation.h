/* Skips a loop ahead to the iterations in which the result of a comparison can change.
 *
 * In `if (i >= first) use(a[i - first])`, the pointer into `a` advances with i, and is outside the
 * array until the condition holds. Two executions of the comparison, in consecutive iterations,
 * give the step of each induction variable. */
#ifndef GLEANER_ROOTS_EXTRAPOLATION_H
#define GLEANER_ROOTS_EXTRAPOLATION_H

#include "roots/machine_state.h"

enum { MAX_EXTRAPOLATED_STATE_COUNT = 4 };

/* One execution of a comparison. */
struct comparison {
  struct machine_state state;
  struct term operands[2];
  uint8_t operand_bytes;
};

/* Returns the number of states, which is 0 if the operands do not change. */
size_t extrapolation_compute_states(struct machine *machine, const struct comparison *earlier,
                                    const struct comparison *later,
                                    struct machine_state states[MAX_EXTRAPOLATED_STATE_COUNT]);

#endif
