/* Models the integer instructions with which compilers compute addresses. Other instructions make
 * their general-register result unknown, and only their memory operand counts. */
#include "roots/machine_state.h"

#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

#include "roots/operands_x86_64.h"

_Static_assert((int)MACHINE_CODE_BYTES == INSTRUCTION_BUFFER_BYTES, "the decoder's buffer size");
_Static_assert((int)STACK_POINTER_REGISTER == RSP, "frames use the encoding's register numbers");

static const uint8_t context_indexes[FRAME_REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

/* The size of thread->registers identifies its layout: ptrace's, a signal context's, or the words
 * that stack_switch_and_call pushes below its return address. */
bool machine_get_innermost_frame(const struct stopped_thread *thread, struct frame *frame) {
  static const uint8_t pushed[] = {R15, R14, R13, R12, RBX, RBP};
  const uintptr_t *words = (const uintptr_t *)thread->registers.start;
  struct value *registers = frame->registers;
  if (range_size(thread->registers) == sizeof(struct user_regs_struct)) {
    const struct user_regs_struct *user = (const struct user_regs_struct *)words;
    const uintptr_t ordered[] = {user->rax, user->rcx, user->rdx, user->rbx, user->rsp, user->rbp,
                                 user->rsi, user->rdi, user->r8,  user->r9,  user->r10, user->r11,
                                 user->r12, user->r13, user->r14, user->r15};
    for (size_t i = 0; i < COUNT_OF(ordered); i++) registers[i] = value_make_from_frame(ordered[i]);
    frame->pc = user->rip;
  } else if (range_size(thread->registers) == sizeof(gregset_t)) {
    for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
      registers[i] = value_make_from_frame(words[context_indexes[i]]);
    frame->pc = words[REG_RIP];
  } else if (range_size(thread->registers) == COUNT_OF(pushed) * WORD_BYTES) {
    for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
      registers[i] = (struct value){.certainty = VALUE_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(pushed); i++)
      registers[pushed[i]] = value_make_from_frame(words[i]);
    registers[RSP] = value_make_from_frame(thread->registers.end + WORD_BYTES);
    frame->pc = words[COUNT_OF(pushed)];
  } else {
    return false;
  }
  return true;
}

static void compute_address(struct execution *execution) {
  const struct instruction *instruction = &execution->instruction;
  struct machine_state *state = execution->state;
  struct term address = term_make_constant(instruction->displacement);
  if (instruction->base != NO_REGISTER)
    address = term_add_offset(state->registers[instruction->base], instruction->displacement);
  /* The index of a gather or a scatter is a vector register. */
  unsigned group = instruction->opcode & ~3U;
  bool has_vector_index = group == OPCODE_MAP_0F38 + 0x90 || group == OPCODE_MAP_0F38 + 0xa0;
  if (instruction->index != NO_REGISTER && !has_vector_index) {
    if (instruction->scale >= 4 && instruction->opcode != 0x8d) {
      state->jump_table.address = address;
      state->jump_table.entry_bytes = instruction->scale;
    }
    address = build(execution, OPERATION_ADD, address,
                    build_with_constant(execution, OPERATION_MULTIPLY,
                                        state->registers[instruction->index], instruction->scale));
  }
  execution->address = instruction->has_segment ? term_make_unknown() : address;
}

/* lea, the prefetches and the long nops do not access their operand. */
static bool is_memory_accessed(unsigned opcode) {
  return opcode != 0x8d && opcode != OPCODE_MAP_0F + 0x0d && (opcode & ~7U) != OPCODE_MAP_0F + 0x18;
}

static void record_comparison(struct execution *execution, struct term left, struct term right) {
  execution->step->compared_bytes = execution->operand_bytes;
  execution->step->compared[0] = left;
  execution->step->compared[1] = right;
}

/* In the order of their encoding. */
enum arithmetic { ADD, OR, ADD_WITH_CARRY, SUBTRACT_WITH_BORROW, AND, SUBTRACT, XOR, COMPARE };

static void execute_arithmetic(struct execution *execution, enum arithmetic kind, struct term left,
                               struct term right,
                               void (*write_result)(struct execution *, struct term)) {
  static const enum operation operations[] = {[ADD] = OPERATION_ADD,
                                              [OR] = OPERATION_OR,
                                              [SUBTRACT] = OPERATION_SUBTRACT,
                                              [AND] = OPERATION_AND,
                                              [XOR] = OPERATION_XOR};
  const struct instruction *instruction = &execution->instruction;
  if ((kind == COMPARE || kind == AND) && right.index == ZERO_INDEX)
    execution->state->jump_table.max_index = right.offset;
  if (kind == COMPARE) return record_comparison(execution, left, right);
  bool clears_register = (kind == XOR || kind == SUBTRACT) && instruction->opcode < 0x40 &&
                         (instruction->opcode & 7) < 4 && !instruction->has_memory &&
                         instruction->reg == instruction->rm;
  struct term result = term_make_unknown();
  if (clears_register)
    result = term_make_constant(0);
  else if (kind != ADD_WITH_CARRY && kind != SUBTRACT_WITH_BORROW)
    result = build(execution, operations[kind], left, right);
  write_result(execution, result);
}

/* The opcodes below 0x40. */
static void execute_binary(struct execution *execution) {
  struct instruction *instruction = &execution->instruction;
  enum arithmetic kind = instruction->opcode >> 3;
  if (instruction->opcode & 4) {
    instruction->reg = RAX;
    execute_arithmetic(execution, kind, read_reg(execution),
                       term_make_constant(instruction->immediate), write_reg);
  } else if (instruction->opcode & 2) {
    execute_arithmetic(execution, kind, read_reg(execution), read_rm(execution), write_reg);
  } else {
    execute_arithmetic(execution, kind, read_rm(execution), read_reg(execution), write_rm);
  }
}

static void execute_shift(struct execution *execution, uintptr_t bit_count) {
  enum { SHIFT_LEFT = 4, SHIFT_RIGHT = 5, SHIFT_RIGHT_SIGNED = 7 };
  unsigned kind = execution->instruction.reg & 7;
  struct term operand = read_rm(execution);
  struct term result = term_make_unknown();
  if (kind == SHIFT_LEFT)
    result =
        build_with_constant(execution, OPERATION_MULTIPLY, operand, (uintptr_t)1 << bit_count % 64);
  if (kind == SHIFT_RIGHT)
    result =
        build_with_constant(execution, OPERATION_SHIFT_RIGHT,
                            zero_extend(execution, operand, execution->operand_bytes), bit_count);
  if (kind == SHIFT_RIGHT_SIGNED)
    result =
        build_with_constant(execution, OPERATION_SHIFT_RIGHT_SIGNED,
                            sign_extend(execution, operand, execution->operand_bytes), bit_count);
  write_rm(execution, result);
}

/* test, not, neg, and the multiplications and divisions of rdx:rax. */
static void execute_unary(struct execution *execution) {
  enum { TEST, NOT = 2, NEGATE = 3 };
  unsigned kind = execution->instruction.reg & 7;
  if (kind == TEST) {
    /* With a mask of the high bits, this is an unsigned range check. */
    record_comparison(execution, read_rm(execution), term_make_constant(0));
  } else if (kind == NOT || kind == NEGATE) {
    struct term minuend = term_make_constant(kind == NOT ? UINTPTR_MAX : 0);
    write_rm(execution, build(execution, OPERATION_SUBTRACT, minuend, read_rm(execution)));
  } else if (kind > NEGATE) {
    write_register(execution, RAX, term_make_unknown());
    if (execution->operand_bytes > 1) write_register(execution, RDX, term_make_unknown());
  }
}

static void record_arguments(struct execution *execution) {
  static const uint8_t arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
  struct machine_state *state = execution->state;
  for (size_t i = 0; i < COUNT_OF(arguments); i++)
    if (state->written_registers >> arguments[i] & 1)
      record_use(execution, state->registers[arguments[i]]);
  state->written_registers = 0;
}

/* Caller-saved registers keep their terms. Code reads one after a call only if the compiler knows
 * that the callee preserves it (gcc's -fipa-ra). */
static void execute_call(struct execution *execution) {
  /* A function that maps an index, as in `a[permute(i) - first]`, stays in its argument's range. */
  execution->step->alternative_register = RAX;
  execution->step->alternative_value =
      build_with_constant(execution, OPERATION_GUESS, execution->state->registers[RDI], 0);
  record_arguments(execution);
  execution->state->registers[RAX] = term_make_unknown();
  execution->state->jump_table.max_index = 0;
  execution->step->flow = FLOW_CALL;
}

static void execute_return(struct execution *execution, enum control_flow flow) {
  execution->step->flow = flow;
  execution->step->target = pop(execution);
}

static void execute_jump(struct execution *execution, enum control_flow flow) {
  execution->step->flow = flow;
  execution->step->target =
      term_make_constant(execution->instruction.next_address + execution->instruction.immediate);
}

/* The opcodes 0xfe and 0xff. */
static void execute_group_five(struct execution *execution) {
  enum { INCREMENT, DECREMENT, CALL, JUMP = 4, PUSH = 6 };
  unsigned kind = execution->instruction.reg & 7;
  if (kind == INCREMENT || kind == DECREMENT) {
    write_rm(execution, term_add_offset(read_rm(execution), kind == INCREMENT ? 1 : UINTPTR_MAX));
  } else if (kind == CALL) {
    execute_call(execution);
  } else if (kind == PUSH) {
    push(execution, read_rm_bytes(execution, WORD_BYTES));
  } else if (kind == JUMP) {
    /* A jump through a fixed address is that of a PLT entry or of -fno-plt. */
    bool is_tail_call = execution->instruction.has_memory &&
                        execution->address.index == ZERO_INDEX &&
                        execution->instruction.index == NO_REGISTER;
    execution->step->jump_operand = read_rm_bytes(execution, WORD_BYTES);
    record_arguments(execution);
    execute_return(execution, is_tail_call ? FLOW_RETURN : FLOW_TAIL_CALL_OR_SWITCH);
  } else {
    execution->step->flow = FLOW_STOP;
  }
}

/* rt_sigreturn loads every register from the context at the stack pointer. */
static void execute_system_call(struct execution *execution) {
  struct term *registers = execution->state->registers;
  if (!term_equals(registers[RAX], term_make_constant(SYS_rt_sigreturn))) {
    registers[RAX] = term_make_unknown();
    return;
  }
  struct term context = term_add_offset(registers[RSP], offsetof(ucontext_t, uc_mcontext.gregs));
  for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
    registers[i] =
        load(execution, term_add_offset(context, context_indexes[i] * WORD_BYTES), WORD_BYTES);
  execution->step->flow = FLOW_RETURN;
  execution->step->target =
      load(execution, term_add_offset(context, REG_RIP * WORD_BYTES), WORD_BYTES);
}

/* In these groups of opcodes, the even ones have byte operands. */
static bool has_byte_operands(unsigned opcode) {
  switch (opcode) {
  case 0x00 ... 0x3f:
  case 0x80:
  case 0x84 ... 0x8b:
  case 0xc0:
  case 0xc6:
  case 0xd0 ... 0xd3:
  case 0xf6:
  case 0xfe:
    return opcode % 2 == 0;
  default:
    return (opcode & ~7U) == 0xb0 || (opcode & ~15U) == OPCODE_MAP_0F + 0x90;
  }
}

static void execute_stack_or_control_opcode(struct execution *execution) {
  const struct instruction *instruction = &execution->instruction;
  struct term *registers = execution->state->registers;
  switch (instruction->opcode) {
  case 0x50 ... 0x57: /* push */
    return push(execution, registers[instruction->reg]);
  case 0x58 ... 0x5f: /* pop */
    registers[instruction->reg] = pop(execution);
    return;
  case 0x68: /* push */
  case 0x6a:
  case 0x9c: /* pushf */
    return push(execution, term_make_constant(instruction->immediate));
  case 0x70 ... 0x7f: /* jcc */
  case 0xe0 ... 0xe3: /* loop, jrcxz */
    return execute_jump(execution, FLOW_BRANCH);
  case 0x8f: /* pop */
    execution->operand_bytes = WORD_BYTES;
    return write_rm(execution, pop(execution));
  case 0x9d: /* popf */
    pop(execution);
    return;
  case 0xc3: /* ret */
    return execute_return(execution, FLOW_RETURN);
  case 0xc9: /* leave */
    registers[RSP] = registers[RBP];
    registers[RBP] = pop(execution);
    return;
  case 0xc2: /* ret that pops arguments, which the ABI does not use */
  case 0xcc: /* int3 */
  case 0xf4: /* hlt */
    execution->step->flow = FLOW_STOP;
    return;
  case 0xe8:
    return execute_call(execution);
  case 0xe9: /* jmp */
  case 0xeb:
    return execute_jump(execution, FLOW_JUMP);
  case 0xfe ... 0xff:
    return execute_group_five(execution);
  default:
    return;
  }
}

static void execute_one_byte_opcode(struct execution *execution) {
  const struct instruction *instruction = &execution->instruction;
  struct term *registers = execution->state->registers;
  struct term immediate = term_make_constant(instruction->immediate);
  struct term previous;
  switch (instruction->opcode) {
  case 0x00 ... 0x3f:
    return execute_binary(execution);
  case 0x63: /* movsxd */
    return write_reg(execution, sign_extend(execution, read_rm_bytes(execution, 4), 4));
  case 0x69: /* imul */
  case 0x6b:
    return write_reg(execution,
                     build(execution, OPERATION_MULTIPLY, read_rm(execution), immediate));
  case 0x80 ... 0x83:
    return execute_arithmetic(execution, instruction->reg & 7, read_rm(execution), immediate,
                              write_rm);
  case 0x85: /* test */
    if (!instruction->has_memory && instruction->reg == instruction->rm)
      record_comparison(execution, read_reg(execution), term_make_constant(0));
    return;
  case 0x86 ... 0x87: /* xchg */
    previous = read_rm(execution);
    write_rm(execution, read_reg(execution));
    return write_reg(execution, previous);
  case 0x88 ... 0x89: /* mov */
    if (instruction->has_memory && execution->operand_bytes == WORD_BYTES)
      record_use(execution, read_reg(execution));
    return write_rm(execution, read_reg(execution));
  case 0x8a ... 0x8b: /* mov */
    return write_reg(execution, read_rm(execution));
  case 0x8d: /* lea */
    return write_reg(execution, instruction->has_memory ? execution->address : term_make_unknown());
  case 0x90 ... 0x97: /* xchg with rax, which for rax itself is nop */
    if (instruction->reg == RAX) return;
    previous = registers[RAX];
    write_register(execution, RAX, read_reg(execution));
    return write_reg(execution, previous);
  case 0x98: /* cdqe */
    return write_register(execution, RAX,
                          sign_extend(execution, registers[RAX], execution->operand_bytes / 2));
  case 0x99: /* cqo */
    return write_register(execution, RDX, term_make_unknown());
  case 0xa4 ... 0xa7: /* movs, cmps */
    record_use(execution, registers[RSI]);
    registers[RSI] = term_make_unknown();
    __attribute__((fallthrough));
  case 0xaa ... 0xab: /* stos */
    record_use(execution, registers[RDI]);
    registers[RDI] = term_make_unknown();
    return;
  case 0xa9: /* test */
    return record_comparison(execution, registers[RAX], term_make_constant(0));
  case 0xb0 ... 0xbf: /* mov */
    return write_reg(execution, immediate);
  case 0xc0 ... 0xc1:
    return execute_shift(execution, instruction->immediate);
  case 0xc6 ... 0xc7: /* mov; with another reg field, xabort and xbegin */
    if ((instruction->reg & 7) == 0) write_rm(execution, immediate);
    return;
  case 0xd0 ... 0xd1:
    return execute_shift(execution, 1);
  case 0xd2 ... 0xd3: /* shifts by cl */
    return write_rm(execution, term_make_unknown());
  case 0xf6 ... 0xf7:
    return execute_unary(execution);
  default:
    return execute_stack_or_control_opcode(execution);
  }
}

/* The map 0F without VEX. */
static void execute_two_byte_opcode(struct execution *execution) {
  unsigned opcode = execution->instruction.opcode - OPCODE_MAP_0F;
  size_t source_bytes = 1 + opcode % 2;
  switch (opcode) {
  case 0x05:
    return execute_system_call(execution);
  case 0x0b: /* ud2 */
    execution->step->flow = FLOW_STOP;
    return;
  case 0x40 ... 0x4f: /* cmov */
    execution->step->flow = FLOW_SELECT;
    execution->step->alternative_register = execution->instruction.reg;
    execution->step->alternative_value = read_reg(execution);
    return write_reg(execution, read_rm(execution));
  case 0x80 ... 0x8f: /* jcc */
    return execute_jump(execution, FLOW_BRANCH);
  case 0x90 ... 0x9f: /* setcc */
    return write_rm(execution, term_make_unknown());
  case 0xaf: /* imul */
    return write_reg(execution,
                     build(execution, OPERATION_MULTIPLY, read_reg(execution), read_rm(execution)));
  case 0xb6 ... 0xb7: /* movzx */
    return write_reg(execution,
                     zero_extend(execution, read_rm_bytes(execution, source_bytes), source_bytes));
  case 0xbe ... 0xbf: /* movsx */
    return write_reg(execution,
                     sign_extend(execution, read_rm_bytes(execution, source_bytes), source_bytes));
  case 0xb8:          /* popcnt */
  case 0xbc ... 0xbd: /* bsf, bsr */
  case 0xc1:          /* xadd */
  case 0xc8 ... 0xcf: /* bswap */
    return write_reg(execution, term_make_unknown());
  default:
    return;
  }
}

/* Vector and bit-manipulation instructions whose destination is a general register. */
static void invalidate_destination(struct execution *execution) {
  const struct instruction *instruction = &execution->instruction;
  switch (instruction->opcode) {
  case OPCODE_MAP_0F + 0x2c ... OPCODE_MAP_0F + 0x2d:     /* cvtsd2si */
  case OPCODE_MAP_0F + 0x50:                              /* movmskps */
  case OPCODE_MAP_0F + 0xc5:                              /* pextrw */
  case OPCODE_MAP_0F + 0xd7:                              /* pmovmskb */
  case OPCODE_MAP_0F38 + 0xf2:                            /* andn */
  case OPCODE_MAP_0F38 + 0xf5 ... OPCODE_MAP_0F38 + 0xf7: /* bzhi, mulx, shlx */
  case OPCODE_MAP_0F3A + 0xf0:                            /* rorx */
    return write_reg(execution, term_make_unknown());
  case OPCODE_MAP_0F3A + 0x14 ... OPCODE_MAP_0F3A + 0x17: /* pextr */
    return write_rm(execution, term_make_unknown());
  default:
    return;
  }
}

void machine_execute(struct machine *machine, struct machine_state *state,
                     const uint8_t code[MACHINE_CODE_BYTES], struct machine_step *step) {
  struct execution execution = {.machine = machine, .state = state, .step = step};
  const struct instruction *instruction = &execution.instruction;
  step->use_count = step->compared_bytes = 0;
  step->flow = instruction_decode(code, state->pc, &execution.instruction) ? FLOW_NEXT : FLOW_STOP;
  if (step->flow == FLOW_STOP) return;
  state->pc = instruction->next_address;
  execution.operand_bytes = has_byte_operands(instruction->opcode) ? 1 : instruction->operand_bytes;
  if (instruction->has_memory) {
    compute_address(&execution);
    if (is_memory_accessed(instruction->opcode)) record_use(&execution, execution.address);
  }
  invalidate_destination(&execution);
  if (instruction->is_vex) return;
  if (instruction->opcode < OPCODE_MAP_0F)
    execute_one_byte_opcode(&execution);
  else if (instruction->opcode < OPCODE_MAP_0F38)
    execute_two_byte_opcode(&execution);
}
