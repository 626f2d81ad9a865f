#include "sites/formula.h"

/* The operations that compilers, linkers and glibc use in call frame information. */
enum {
  DW_OP_DEREF = 0x06,
  DW_OP_CONST1U = 0x08, /* To CONST8S: unsigned and signed alternate, for 1, 2, 4 and 8 bytes. */
  DW_OP_CONST8S = 0x0f,
  DW_OP_CONSTU = 0x10,
  DW_OP_CONSTS = 0x11,
  DW_OP_AND = 0x1a,
  DW_OP_MINUS = 0x1c,
  DW_OP_PLUS = 0x22,
  DW_OP_PLUS_UCONST = 0x23,
  DW_OP_SHL = 0x24,
  DW_OP_GE = 0x2a,
  DW_OP_LIT0 = 0x30,
  DW_OP_LIT31 = 0x4f,
  DW_OP_BREG0 = 0x70,
  DW_OP_BREG31 = 0x8f,
  DW_OP_BREGX = 0x92,
  DW_OP_NOP = 0x96,
};

enum { MAX_STACK_DEPTH = 6, MAX_REGISTER_NUMBER = 255 };

static const struct formula other = {.base = FORMULA_OTHER};

static struct formula make_constant(int64_t value) {
  return (struct formula){value, FORMULA_CONSTANT, false};
}

static bool is_constant(struct formula formula) {
  return formula.base == FORMULA_CONSTANT && !formula.loaded;
}

struct formula formula_from_register(uint64_t number) {
  return number <= MAX_REGISTER_NUMBER ? (struct formula){.base = (int)number} : other;
}

struct formula formula_add_offset(struct formula formula, int64_t offset) {
  if (formula.base == FORMULA_OTHER || (formula.loaded && offset)) return other;
  return __builtin_add_overflow(formula.offset, offset, &formula.offset) ? other : formula;
}

struct formula formula_dereference(struct formula address) {
  if (address.base == FORMULA_OTHER || address.loaded) return other;
  address.loaded = true;
  return address;
}

static struct formula apply_binary(uint64_t opcode, struct formula left, struct formula right) {
  if (opcode == DW_OP_PLUS && is_constant(left)) return formula_add_offset(right, left.offset);
  if (!is_constant(right)) return other;
  uint64_t operand = (uint64_t)right.offset;
  if (opcode == DW_OP_PLUS) return formula_add_offset(left, right.offset);
  if (opcode == DW_OP_MINUS) return formula_add_offset(left, (int64_t)-operand);
  if (!is_constant(left)) return other;
  if (opcode == DW_OP_AND) return make_constant(left.offset & right.offset);
  if (opcode == DW_OP_GE) return make_constant(left.offset >= right.offset);
  return make_constant(operand < 64 ? (int64_t)((uint64_t)left.offset << operand) : 0);
}

/* Returns the value that `opcode` pushes. Fails `expression` if it is no such operation. */
static struct formula read_operand(struct dwarf_reader *expression, uint64_t opcode,
                                   uint64_t pc_register, uintptr_t pc) {
  if (opcode >= DW_OP_LIT0 && opcode <= DW_OP_LIT31)
    return make_constant((int64_t)opcode - DW_OP_LIT0);
  if (opcode >= DW_OP_CONST1U && opcode <= DW_OP_CONST8S) {
    size_t size = (size_t)1 << (opcode - DW_OP_CONST1U) / 2;
    return make_constant(opcode % 2 ? dwarf_read_signed(expression, size)
                                    : (int64_t)dwarf_read_unsigned(expression, size));
  }
  if (opcode == DW_OP_CONSTU) return make_constant((int64_t)dwarf_read_uleb128(expression));
  if (opcode == DW_OP_CONSTS) return make_constant(dwarf_read_sleb128(expression));
  if (opcode != DW_OP_BREGX && (opcode < DW_OP_BREG0 || opcode > DW_OP_BREG31))
    dwarf_set_failed(expression);
  uint64_t number = opcode == DW_OP_BREGX ? dwarf_read_uleb128(expression) : opcode - DW_OP_BREG0;
  struct formula base =
      number == pc_register ? make_constant((int64_t)pc) : formula_from_register(number);
  return formula_add_offset(base, dwarf_read_sleb128(expression));
}

struct formula formula_evaluate(struct dwarf_reader expression, struct formula initial,
                                uint64_t pc_register, uintptr_t pc) {
  struct formula stack[MAX_STACK_DEPTH] = {initial};
  size_t top = 0;
  while (dwarf_has_input(&expression)) {
    uint64_t opcode = dwarf_read_unsigned(&expression, 1);
    switch (opcode) {
    case DW_OP_NOP:
      break;
    case DW_OP_DEREF:
      stack[top] = formula_dereference(stack[top]);
      break;
    case DW_OP_PLUS_UCONST:
      stack[top] = formula_add_offset(stack[top], (int64_t)dwarf_read_uleb128(&expression));
      break;
    case DW_OP_AND:
    case DW_OP_MINUS:
    case DW_OP_PLUS:
    case DW_OP_SHL:
    case DW_OP_GE:
      if (!top--) return other;
      stack[top] = apply_binary(opcode, stack[top], stack[top + 1]);
      break;
    default:
      if (++top == MAX_STACK_DEPTH) return other;
      stack[top] = read_operand(&expression, opcode, pc_register, pc);
    }
  }
  return expression.has_failed ? other : stack[top];
}
