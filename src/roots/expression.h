/* Integer expressions over the registers of a frame and the memory that they lead to.
 *
 * A list of expressions is in dependency order, so one pass evaluates it for any frame. */
#ifndef GLEANER_ROOTS_EXPRESSION_H
#define GLEANER_ROOTS_EXPRESSION_H

#include "base/range.h"

enum { FRAME_REGISTER_COUNT = 16, MAX_EXPRESSION_COUNT = 4096 };

/* The inputs come first among the values; expression i has index FIRST_EXPRESSION_INDEX + i. */
enum {
  ZERO_INDEX,
  UNKNOWN_INDEX,
  FIRST_REGISTER_INDEX,
  FIRST_EXPRESSION_INDEX = FIRST_REGISTER_INDEX + FRAME_REGISTER_COUNT,
  MAX_VALUE_COUNT = FIRST_EXPRESSION_INDEX + MAX_EXPRESSION_COUNT,
};

/* The value at `index`, plus `offset`. */
struct term {
  uintptr_t offset;
  uint16_t index;
};

enum operation {
  OPERATION_ADD,
  OPERATION_SUBTRACT,
  OPERATION_MULTIPLY,
  OPERATION_DIVIDE, /* Signed; 0 if `right` is 0. */
  OPERATION_AND,
  OPERATION_OR,
  OPERATION_XOR,
  OPERATION_SHIFT_RIGHT,
  OPERATION_SHIFT_RIGHT_SIGNED,
  OPERATION_SIGN_EXTEND, /* The low `right` bytes of `left`. */
  OPERATION_LOAD,        /* `right` bytes at address `left`. */
  OPERATION_GUESS,       /* `left`, at most VALUE_GUESSED. */
  OPERATION_USE,         /* `left`, which the program may use as a pointer. */
  OPERATION_GUESSED_USE, /* The same, in an extrapolated iteration of a loop. */
};

struct expression {
  enum operation operation;
  struct term left, right;
};

/* A result is as certain as its least certain operand. */
enum certainty {
  VALUE_UNKNOWN,
  VALUE_GUESSED, /* It lacks an addend, or depends on memory outside the stack, which may change. */
  VALUE_KNOWN,
};

struct value {
  uintptr_t bits;
  enum certainty certainty;
  /* It is computed from a register or a stack slot that is too large for a counter. Compilers keep
   * derived pointers nowhere else, so any other address is a plain pointer or the program's own
   * encoding of one. */
  bool has_frame_base;
};

/* The state with which a function resumes. */
struct frame {
  uintptr_t pc;
  struct value registers[FRAME_REGISTER_COUNT];
  struct range stack; /* The part of the stack that holds this frame and those of its callers. */
};

/* Equal expressions are stored once, so equal computations give equal terms. */
struct expression_builder {
  size_t count;
  uint16_t hash_table[2 * MAX_EXPRESSION_COUNT]; /* Indexes of values; 0 in an empty slot. */
  uint8_t load_depths[MAX_VALUE_COUNT];          /* The longest chain of loads in each value. */
  struct expression expressions[MAX_EXPRESSION_COUNT];
};

static inline bool operation_is_use(enum operation operation) {
  return operation == OPERATION_USE || operation == OPERATION_GUESSED_USE;
}

/* For the contents of a register or a stack slot. */
static inline struct value value_make_from_frame(uintptr_t bits) {
  return (struct value){bits, VALUE_KNOWN, bits + UINT32_MAX > 2 * (uintptr_t)UINT32_MAX};
}

static inline struct term term_make_constant(uintptr_t value) {
  return (struct term){value, ZERO_INDEX};
}

static inline struct term term_make_unknown(void) { return (struct term){0, UNKNOWN_INDEX}; }

static inline struct term term_add_offset(struct term term, uintptr_t offset) {
  return (struct term){term.offset + offset, term.index};
}

static inline bool term_equals(struct term a, struct term b) {
  return a.index == b.index && a.offset == b.offset;
}

/* `values` is the output of expression_evaluate_all. */
static inline struct value term_evaluate(struct term term, const struct value *values) {
  return (struct value){values[term.index].bits + term.offset, values[term.index].certainty,
                        values[term.index].has_frame_base};
}

void expression_reset_builder(struct expression_builder *builder);

/* An unknown addend counts as 0, since it is likely to be an offset within an array. Otherwise the
 * result is unknown if an operand is, the builder is full, or it would follow a long chain of
 * pointers. */
struct term expression_build(struct expression_builder *builder, enum operation operation,
                             struct term left, struct term right);

/* Removes the expressions on which neither a use nor one of `outputs` depends, and updates the
 * indexes in `outputs`. The builder must be reset before it builds again. */
void expression_remove_dead(struct expression_builder *builder, struct term *outputs,
                            size_t output_count);

/* Writes FIRST_EXPRESSION_INDEX + count values. Needs faults caught (os/fault.h) and areas.h
 * listed. */
void expression_evaluate_all(const struct expression *expressions, size_t count,
                             const struct frame *frame, struct value *values);

#endif
