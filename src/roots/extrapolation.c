#include "roots/extrapolation.h"

struct fraction {
  struct term numerator, denominator;
};

static struct term subtract(struct expression_builder *builder, struct term left, struct term right,
                            size_t byte_count) {
  struct term difference = expression_build(builder, OPERATION_SUBTRACT, left, right);
  if (byte_count == sizeof(uintptr_t)) return difference;
  return expression_build(builder, OPERATION_SIGN_EXTEND, difference,
                          term_make_constant(byte_count));
}

static struct term extrapolate(struct machine *machine, struct term earlier, struct term later,
                               struct fraction factor) {
  struct expression_builder *builder = &machine->builder;
  if (term_equals(earlier, later)) return later;
  struct term change = expression_build(builder, OPERATION_SUBTRACT, later, earlier);
  change = expression_build(builder, OPERATION_MULTIPLY, factor.numerator, change);
  change = expression_build(builder, OPERATION_DIVIDE, change, factor.denominator);
  return expression_build(builder, OPERATION_ADD, later, change);
}

/* Advances each register and stored value of `state` by `factor` times its change since `earlier`.
 */
static void extrapolate_state(struct machine *machine, const struct machine_state *earlier,
                              struct machine_state *state, struct fraction factor) {
  const struct machine_state later = *state;
  for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
    state->registers[i] = extrapolate(machine, earlier->registers[i], later.registers[i], factor);
  for (size_t number = later.last_store_number; number > earlier->last_store_number;) {
    struct store store = machine->stores[number - 1];
    number = store.previous_number;
    struct term before = machine_load(machine, earlier, store.address, store.byte_count);
    struct term after = machine_load(machine, &later, store.address, store.byte_count);
    if (term_equals(before, after) || after.index == UNKNOWN_INDEX) continue;
    machine_store(machine, state, store.address, extrapolate(machine, before, after, factor),
                  store.byte_count);
  }
}

size_t extrapolation_compute_states(struct machine *machine, const struct comparison *earlier,
                                    const struct comparison *later,
                                    struct machine_state states[MAX_EXTRAPOLATED_STATE_COUNT]) {
  struct expression_builder *builder = &machine->builder;
  size_t bytes = later->operand_bytes;
  struct term distance = subtract(builder, later->operands[0], later->operands[1], bytes);
  struct term earlier_distance =
      subtract(builder, earlier->operands[0], earlier->operands[1], bytes);
  struct term decrease = subtract(builder, earlier_distance, distance, bytes);
  if (decrease.index == UNKNOWN_INDEX || term_equals(decrease, term_make_constant(0))) return 0;

  /* The iteration in which the operands are equal, and the next one. */
  struct fraction factors[MAX_EXTRAPOLATED_STATE_COUNT];
  size_t count = 0;
  factors[count++] = (struct fraction){distance, decrease};
  factors[count++] =
      (struct fraction){expression_build(builder, OPERATION_ADD, distance, decrease), decrease};
  /* An unsigned range check changes its result where the operand that varies is 0. */
  for (size_t i = 0; i < COUNT_OF(later->operands); i++) {
    if (term_equals(later->operands[i], earlier->operands[i])) continue;
    struct term operand = subtract(builder, later->operands[i], term_make_constant(0), bytes);
    factors[count++] =
        (struct fraction){operand, subtract(builder, earlier->operands[i], operand, bytes)};
  }
  for (size_t i = 0; i < count; i++) {
    states[i] = later->state;
    extrapolate_state(machine, &earlier->state, &states[i], factors[i]);
  }
  return count;
}
