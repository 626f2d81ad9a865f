#include "roots/expression.h"

#include <string.h>

#include "heap/block.h"
#include "os/cpu.h"
#include "os/fault.h"
#include "roots/areas.h"

/* Enough for a spilled pointer to a structure that points to an array of indexes. */
enum { MAX_LOAD_DEPTH = 3 };

/* Not for OPERATION_LOAD. */
static ALWAYS_INLINE uintptr_t compute(enum operation operation, uintptr_t left, uintptr_t right) {
  switch (operation) {
  case OPERATION_ADD:
    return left + right;
  case OPERATION_SUBTRACT:
    return left - right;
  case OPERATION_MULTIPLY:
    return left * right;
  case OPERATION_DIVIDE:
    /* The processor traps on a divisor of 0, and on INTPTR_MIN / -1. */
    if (right == 0 || right == UINTPTR_MAX) return left * right;
    return (uintptr_t)((intptr_t)left / (intptr_t)right);
  case OPERATION_AND:
    return left & right;
  case OPERATION_OR:
    return left | right;
  case OPERATION_XOR:
    return left ^ right;
  case OPERATION_SHIFT_RIGHT:
    return left >> right % 64;
  case OPERATION_SHIFT_RIGHT_SIGNED:
    return (uintptr_t)((intptr_t)left >> right % 64);
  case OPERATION_SIGN_EXTEND:
    return (uintptr_t)((intptr_t)(left << (64 - 8 * right)) >> (64 - 8 * right));
  default:
    return left;
  }
}

void expression_reset_builder(struct expression_builder *builder) {
  builder->count = 0;
  memset(builder->load_depths, 0, FIRST_EXPRESSION_INDEX);
  memset(builder->hash_table, 0, sizeof builder->hash_table);
}

static struct term intern(struct expression_builder *builder, struct expression expression) {
  size_t load_depth = max_size(builder->load_depths[expression.left.index],
                               builder->load_depths[expression.right.index]);
  if (expression.operation == OPERATION_LOAD && ++load_depth > MAX_LOAD_DEPTH)
    return term_make_unknown();
  uint64_t hash = (uint64_t)expression.left.index << 32 | (uint64_t)expression.right.index << 16;
  hash = (hash | expression.operation) * HASH_MULTIPLIER + expression.left.offset;
  hash = (hash * HASH_MULTIPLIER + expression.right.offset) * HASH_MULTIPLIER;
  for (size_t slot = hash >> 48;; slot++) {
    uint16_t *index = &builder->hash_table[slot % COUNT_OF(builder->hash_table)];
    if (*index == 0) {
      if (builder->count == MAX_EXPRESSION_COUNT) return term_make_unknown();
      *index = (uint16_t)(FIRST_EXPRESSION_INDEX + builder->count);
      builder->load_depths[*index] = (uint8_t)load_depth;
      builder->expressions[builder->count++] = expression;
    }
    const struct expression *stored = &builder->expressions[*index - FIRST_EXPRESSION_INDEX];
    if (stored->operation == expression.operation && term_equals(stored->left, expression.left) &&
        term_equals(stored->right, expression.right))
      return (struct term){0, *index};
  }
}

static struct term guess_sum(struct expression_builder *builder, struct term known_addend) {
  if (known_addend.index <= UNKNOWN_INDEX) return term_make_unknown();
  struct expression guess = {OPERATION_GUESS, {0, known_addend.index}, term_make_constant(0)};
  return term_add_offset(intern(builder, guess), known_addend.offset);
}

struct term expression_build(struct expression_builder *builder, enum operation operation,
                             struct term left, struct term right) {
  if (left.index == UNKNOWN_INDEX || right.index == UNKNOWN_INDEX)
    return operation == OPERATION_ADD
               ? guess_sum(builder, left.index == UNKNOWN_INDEX ? right : left)
               : term_make_unknown();
  if (left.index == ZERO_INDEX && right.index == ZERO_INDEX && operation != OPERATION_LOAD)
    return term_make_constant(compute(operation, left.offset, right.offset));

  if (operation == OPERATION_DIVIDE && right.index == ZERO_INDEX && right.offset + 1 <= 2)
    operation = OPERATION_MULTIPLY; /* The same for -1, 0 and 1. */

  /* Constants move out of linear operations, so the addresses in one object share an index. */
  uintptr_t offset = 0;
  if (operation == OPERATION_ADD || operation == OPERATION_SUBTRACT) {
    offset = compute(operation, left.offset, right.offset);
    if (right.index == ZERO_INDEX) return (struct term){offset, left.index};
    if (operation == OPERATION_ADD && left.index == ZERO_INDEX)
      return (struct term){offset, right.index};
    if (operation == OPERATION_SUBTRACT && left.index == right.index)
      return term_make_constant(offset);
    left.offset = right.offset = 0;
  } else if (operation == OPERATION_MULTIPLY && right.index == ZERO_INDEX) {
    if (right.offset == 1) return left;
    offset = left.offset * right.offset;
    left.offset = 0;
  }
  return term_add_offset(intern(builder, (struct expression){operation, left, right}), offset);
}

void expression_remove_dead(struct expression_builder *builder, struct term *outputs,
                            size_t output_count) {
  uint16_t new_indexes[MAX_VALUE_COUNT]; /* At first only nonzero for each live value. */
  uint16_t *expression_indexes = new_indexes + FIRST_EXPRESSION_INDEX;
  for (size_t i = 0; i < builder->count; i++)
    expression_indexes[i] = operation_is_use(builder->expressions[i].operation);
  for (size_t i = 0; i < output_count; i++) new_indexes[outputs[i].index] = 1;
  for (size_t i = builder->count; i-- > 0;) {
    const struct expression *expression = &builder->expressions[i];
    if (expression_indexes[i])
      new_indexes[expression->left.index] = new_indexes[expression->right.index] = 1;
  }

  for (size_t i = 0; i < FIRST_EXPRESSION_INDEX; i++) new_indexes[i] = (uint16_t)i;
  size_t live_count = 0;
  for (size_t i = 0; i < builder->count; i++) {
    if (!expression_indexes[i]) continue;
    struct expression expression = builder->expressions[i];
    expression.left.index = new_indexes[expression.left.index];
    expression.right.index = new_indexes[expression.right.index];
    expression_indexes[i] = (uint16_t)(FIRST_EXPRESSION_INDEX + live_count);
    builder->expressions[live_count++] = expression;
  }
  builder->count = live_count;
  for (size_t i = 0; i < output_count; i++) outputs[i].index = new_indexes[outputs[i].index];
}

/* Reading a shared mapping or a device could block or have effects. */
static bool is_private_memory(uintptr_t address) {
  const struct span *span = span_at(address);
  if (span) return !span->is_irregular;
  const struct area *area = area_at(address);
  return area && !area->mapping.is_shared && area->backing != BACKED_BY_DEVICE;
}

/* `readable_page` is the latest page that was found readable. */
static struct value load(struct range stack, struct value address, size_t byte_count,
                         uintptr_t *readable_page) {
  const struct value unknown = {.certainty = VALUE_UNKNOWN};
  if (address.bits & (byte_count - 1)) return unknown;
  bool is_on_stack = range_contains(stack, address.bits);
  if (!is_on_stack && !is_private_memory(address.bits)) return unknown;
  if (align_down(address.bits, PAGE_BYTES) != *readable_page) {
    if (!fault_probe((const void *)address.bits)) return unknown;
    *readable_page = align_down(address.bits, PAGE_BYTES);
  }
  uintptr_t word = *(const uintptr_t *)align_down(address.bits, sizeof word);
  word >>= 8 * (address.bits % sizeof word);
  struct value value = value_make_from_frame(word & UINTPTR_MAX >> (64 - 8 * byte_count));
  value.certainty = is_on_stack ? address.certainty : VALUE_GUESSED;
  value.has_frame_base &= is_on_stack;
  return value;
}

void expression_evaluate_all(const struct expression *expressions, size_t count,
                             const struct frame *frame, struct value *values) {
  values[ZERO_INDEX] = (struct value){.certainty = VALUE_KNOWN};
  values[UNKNOWN_INDEX] = (struct value){.certainty = VALUE_UNKNOWN};
  memcpy(values + FIRST_REGISTER_INDEX, frame->registers, sizeof frame->registers);
  uintptr_t readable_page = UINTPTR_MAX;
  for (size_t i = 0; i < count; i++) {
    enum operation operation = expressions[i].operation;
    struct value left = term_evaluate(expressions[i].left, values);
    struct value right = term_evaluate(expressions[i].right, values);
    struct value *result = &values[FIRST_EXPRESSION_INDEX + i];
    if (right.certainty < left.certainty) left.certainty = right.certainty;
    if (operation == OPERATION_GUESS && left.certainty) left.certainty = VALUE_GUESSED;
    if (operation != OPERATION_LOAD)
      *result = (struct value){compute(operation, left.bits, right.bits), left.certainty,
                               operation != OPERATION_XOR &&
                                   (left.has_frame_base || right.has_frame_base)};
    else
      *result = left.certainty ? load(frame->stack, left, right.bits, &readable_page) : left;
  }
}
