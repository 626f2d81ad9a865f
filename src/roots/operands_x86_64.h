/* Symbolic reads and writes of the operands of one instruction, for machine_state_x86_64.c. */
#ifndef GLEANER_ROOTS_OPERANDS_X86_64_H
#define GLEANER_ROOTS_OPERANDS_X86_64_H

#include "roots/instruction_x86_64.h"
#include "roots/machine_state.h"

#define WORD_BYTES sizeof(uintptr_t)

/* The execution of one instruction. */
struct execution {
  struct machine *machine;
  struct machine_state *state;
  struct machine_step *step;
  struct instruction instruction;
  struct term address; /* Of the memory operand. */
  uint8_t operand_bytes;
};

static inline struct term build(struct execution *execution, enum operation operation,
                                struct term left, struct term right) {
  return expression_build(&execution->machine->builder, operation, left, right);
}

static inline struct term build_with_constant(struct execution *execution, enum operation operation,
                                              struct term left, uintptr_t right) {
  return build(execution, operation, left, term_make_constant(right));
}

static inline struct term zero_extend(struct execution *execution, struct term value,
                                      size_t byte_count) {
  if (byte_count == WORD_BYTES) return value;
  return build_with_constant(execution, OPERATION_AND, value, ((uintptr_t)1 << 8 * byte_count) - 1);
}

static inline struct term sign_extend(struct execution *execution, struct term value,
                                      size_t byte_count) {
  if (byte_count == WORD_BYTES) return value;
  return build_with_constant(execution, OPERATION_SIGN_EXTEND, value, byte_count);
}

static inline void record_use(struct execution *execution, struct term value) {
  execution->step->uses[execution->step->use_count++] = value;
}

static inline struct term load(struct execution *execution, struct term address,
                               size_t byte_count) {
  return machine_load(execution->machine, execution->state, address, byte_count);
}

static inline void store(struct execution *execution, struct term address, struct term value,
                         uint8_t byte_count) {
  machine_store(execution->machine, execution->state, address, value, byte_count);
}

static inline void push(struct execution *execution, struct term value) {
  execution->state->registers[RSP].offset -= WORD_BYTES;
  store(execution, execution->state->registers[RSP], value, WORD_BYTES);
}

static inline struct term pop(struct execution *execution) {
  struct term value = load(execution, execution->state->registers[RSP], WORD_BYTES);
  execution->state->registers[RSP].offset += WORD_BYTES;
  return value;
}

/* Without a REX prefix, the byte registers 4 to 7 are ah, ch, dh and bh. */
static inline bool is_high_byte(const struct execution *execution, unsigned number,
                                size_t byte_count) {
  return byte_count == 1 && !execution->instruction.has_rex && number >= RSP;
}

/* The bits of the result above `byte_count` are unspecified, as for every operand that is read. */
static inline struct term read_register(struct execution *execution, unsigned number,
                                        size_t byte_count) {
  return is_high_byte(execution, number, byte_count) ? term_make_unknown()
                                                     : execution->state->registers[number];
}

static inline void write_register(struct execution *execution, unsigned number, struct term value) {
  size_t byte_count = execution->operand_bytes;
  if (is_high_byte(execution, number, byte_count)) number %= RSP;
  execution->state->registers[number] =
      byte_count < 4 ? term_make_unknown() : zero_extend(execution, value, byte_count);
  execution->state->written_registers |= (uint16_t)(1U << number);
}

static inline struct term read_rm_bytes(struct execution *execution, size_t byte_count) {
  return execution->instruction.has_memory
             ? load(execution, execution->address, byte_count)
             : read_register(execution, execution->instruction.rm, byte_count);
}

static inline struct term read_rm(struct execution *execution) {
  return read_rm_bytes(execution, execution->operand_bytes);
}

static inline struct term read_reg(struct execution *execution) {
  return read_register(execution, execution->instruction.reg, execution->operand_bytes);
}

static inline void write_rm(struct execution *execution, struct term value) {
  if (execution->instruction.has_memory)
    store(execution, execution->address, value, execution->operand_bytes);
  else
    write_register(execution, execution->instruction.rm, value);
}

static inline void write_reg(struct execution *execution, struct term value) {
  write_register(execution, execution->instruction.reg, value);
}

#endif
