#include "sites/cfi.h"

enum {
  DW_CFA_NOP = 0x00,
  DW_CFA_SET_LOC = 0x01,
  DW_CFA_ADVANCE_LOC1 = 0x02,
  DW_CFA_ADVANCE_LOC2 = 0x03,
  DW_CFA_ADVANCE_LOC4 = 0x04,
  DW_CFA_OFFSET_EXTENDED = 0x05,
  DW_CFA_RESTORE_EXTENDED = 0x06,
  DW_CFA_UNDEFINED = 0x07,
  DW_CFA_SAME_VALUE = 0x08,
  DW_CFA_REGISTER = 0x09,
  DW_CFA_REMEMBER_STATE = 0x0a,
  DW_CFA_RESTORE_STATE = 0x0b,
  DW_CFA_DEF_CFA = 0x0c,
  DW_CFA_DEF_CFA_REGISTER = 0x0d,
  DW_CFA_DEF_CFA_OFFSET = 0x0e,
  DW_CFA_DEF_CFA_EXPRESSION = 0x0f,
  DW_CFA_EXPRESSION = 0x10,
  DW_CFA_OFFSET_EXTENDED_SF = 0x11,
  DW_CFA_DEF_CFA_SF = 0x12,
  DW_CFA_DEF_CFA_OFFSET_SF = 0x13,
  DW_CFA_VAL_OFFSET = 0x14,
  DW_CFA_VAL_OFFSET_SF = 0x15,
  DW_CFA_VAL_EXPRESSION = 0x16,
  DW_CFA_GNU_ARGS_SIZE = 0x2e,
  DW_CFA_GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
  /* These three have an operand in their low bits. */
  DW_CFA_ADVANCE_LOC = 0x40,
  DW_CFA_OFFSET = 0x80,
  DW_CFA_RESTORE = 0xc0,
  INLINE_OPERAND_MASK = 0x3f,
};

/* Compilers do not nest DW_CFA_remember_state. */
enum { MAX_SAVED_ROW_COUNT = 4 };

enum column { COLUMN_PC, COLUMN_SP, COLUMN_FP, COLUMN_COUNT };

struct row {
  struct formula cfa;
  struct formula columns[COLUMN_COUNT];
};

struct interpreter {
  const struct fde *fde;
  uintptr_t pc;
  uintptr_t location;
  uint64_t registers[COLUMN_COUNT];
  struct dwarf_reader reader;
  struct row row;
  struct row initial_row;
  struct row saved_rows[MAX_SAVED_ROW_COUNT];
  size_t saved_row_count;
};

static const struct formula undefined = {.base = FORMULA_OTHER};
static const struct formula cfa_symbol = {.base = FORMULA_CFA};

static int64_t read_factored_offset(struct interpreter *interpreter, bool is_signed) {
  uint64_t factor = is_signed ? (uint64_t)dwarf_read_sleb128(&interpreter->reader)
                              : dwarf_read_uleb128(&interpreter->reader);
  return (int64_t)(factor * (uint64_t)interpreter->fde->data_alignment);
}

static struct formula read_expression(struct interpreter *interpreter, struct formula initial) {
  struct dwarf_reader *reader = &interpreter->reader;
  return formula_evaluate(dwarf_read_block(reader, dwarf_read_uleb128(reader)), initial,
                          interpreter->registers[COLUMN_PC], interpreter->pc);
}

/* Returns the rule that `opcode` gives register `number`. Fails the reader for other opcodes. */
static struct formula read_register_rule(struct interpreter *interpreter, uint64_t opcode,
                                         uint64_t number) {
  bool is_signed = opcode == DW_CFA_OFFSET_EXTENDED_SF || opcode == DW_CFA_VAL_OFFSET_SF;
  switch (opcode) {
  case DW_CFA_OFFSET:
  case DW_CFA_OFFSET_EXTENDED:
  case DW_CFA_OFFSET_EXTENDED_SF:
    return (struct formula){read_factored_offset(interpreter, is_signed), FORMULA_CFA, true};
  case DW_CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
    return (struct formula){(int64_t)(0 - (uint64_t)read_factored_offset(interpreter, false)),
                            FORMULA_CFA, true};
  case DW_CFA_VAL_OFFSET:
  case DW_CFA_VAL_OFFSET_SF:
    return (struct formula){read_factored_offset(interpreter, is_signed), FORMULA_CFA, false};
  case DW_CFA_RESTORE:
  case DW_CFA_RESTORE_EXTENDED:
    for (size_t column = 0; column < COLUMN_COUNT; column++)
      if (interpreter->registers[column] == number) return interpreter->initial_row.columns[column];
    return undefined;
  case DW_CFA_UNDEFINED:
    return undefined;
  case DW_CFA_SAME_VALUE:
    return formula_from_register(number);
  case DW_CFA_REGISTER:
    return formula_from_register(dwarf_read_uleb128(&interpreter->reader));
  case DW_CFA_EXPRESSION:
    return formula_dereference(read_expression(interpreter, cfa_symbol));
  case DW_CFA_VAL_EXPRESSION:
    return read_expression(interpreter, cfa_symbol);
  default:
    dwarf_set_failed(&interpreter->reader);
    return undefined;
  }
}

static void set_register_rule(struct interpreter *interpreter, uint64_t opcode, uint64_t number) {
  struct formula rule = read_register_rule(interpreter, opcode, number);
  for (size_t column = 0; column < COLUMN_COUNT; column++)
    if (interpreter->registers[column] == number) interpreter->row.columns[column] = rule;
}

static void set_cfa_rule(struct interpreter *interpreter, uint64_t opcode) {
  struct formula *cfa = &interpreter->row.cfa;
  if (opcode == DW_CFA_DEF_CFA || opcode == DW_CFA_DEF_CFA_SF ||
      opcode == DW_CFA_DEF_CFA_REGISTER) {
    cfa->base = formula_from_register(dwarf_read_uleb128(&interpreter->reader)).base;
    cfa->loaded = false;
  }
  if (opcode == DW_CFA_DEF_CFA || opcode == DW_CFA_DEF_CFA_OFFSET)
    cfa->offset = (int64_t)dwarf_read_uleb128(&interpreter->reader);
  else if (opcode != DW_CFA_DEF_CFA_REGISTER)
    cfa->offset = read_factored_offset(interpreter, true);
}

static void execute_instruction(struct interpreter *interpreter) {
  struct dwarf_reader *reader = &interpreter->reader;
  uint64_t opcode = dwarf_read_unsigned(reader, 1);
  uint64_t operand = opcode > INLINE_OPERAND_MASK ? opcode & INLINE_OPERAND_MASK : 0;
  opcode -= operand;
  switch (opcode) {
  case DW_CFA_NOP:
    break;
  case DW_CFA_GNU_ARGS_SIZE:
    dwarf_read_uleb128(reader);
    break;
  case DW_CFA_SET_LOC:
    interpreter->location = dwarf_read_pointer(reader, interpreter->fde->pointer_encoding);
    break;
  case DW_CFA_ADVANCE_LOC1:
  case DW_CFA_ADVANCE_LOC2:
  case DW_CFA_ADVANCE_LOC4:
    operand = dwarf_read_unsigned(reader, (size_t)1 << (opcode - DW_CFA_ADVANCE_LOC1));
    __attribute__((fallthrough));
  case DW_CFA_ADVANCE_LOC:
    interpreter->location += operand * interpreter->fde->code_alignment;
    break;
  case DW_CFA_REMEMBER_STATE:
    if (interpreter->saved_row_count == MAX_SAVED_ROW_COUNT)
      dwarf_set_failed(reader);
    else
      interpreter->saved_rows[interpreter->saved_row_count++] = interpreter->row;
    break;
  case DW_CFA_RESTORE_STATE:
    if (!interpreter->saved_row_count)
      dwarf_set_failed(reader);
    else
      interpreter->row = interpreter->saved_rows[--interpreter->saved_row_count];
    break;
  case DW_CFA_DEF_CFA:
  case DW_CFA_DEF_CFA_SF:
  case DW_CFA_DEF_CFA_REGISTER:
  case DW_CFA_DEF_CFA_OFFSET:
  case DW_CFA_DEF_CFA_OFFSET_SF:
    set_cfa_rule(interpreter, opcode);
    break;
  case DW_CFA_DEF_CFA_EXPRESSION:
    interpreter->row.cfa = read_expression(interpreter, undefined);
    break;
  case DW_CFA_OFFSET:
  case DW_CFA_RESTORE:
    set_register_rule(interpreter, opcode, operand);
    break;
  default:
    set_register_rule(interpreter, opcode, dwarf_read_uleb128(reader));
  }
}

static bool execute_instructions(struct interpreter *interpreter, struct range instructions) {
  interpreter->reader = (struct dwarf_reader){instructions, false};
  while (dwarf_has_input(&interpreter->reader) && interpreter->location <= interpreter->pc)
    execute_instruction(interpreter);
  return !interpreter->reader.has_failed;
}

static struct formula substitute_cfa(const struct row *row, enum column column) {
  struct formula rule = row->columns[column];
  if (rule.base != FORMULA_CFA) return rule;
  struct formula address = formula_add_offset(row->cfa, rule.offset);
  return rule.loaded ? formula_dereference(address) : address;
}

bool cfi_compute_step(const struct fde *fde, uintptr_t pc, unsigned sp_register,
                      unsigned fp_register, struct unwind_step *step) {
  struct interpreter interpreter = {
      .fde = fde,
      .pc = pc,
      .location = fde->code.start,
      .registers = {fde->return_address_column, sp_register, fp_register},
      .row = {undefined, {undefined, cfa_symbol, formula_from_register(fp_register)}},
  };
  interpreter.initial_row = interpreter.row;
  if (!execute_instructions(&interpreter, fde->initial_instructions)) return false;
  interpreter.initial_row = interpreter.row;
  if (!execute_instructions(&interpreter, fde->instructions)) return false;
  *step = (struct unwind_step){substitute_cfa(&interpreter.row, COLUMN_PC),
                               substitute_cfa(&interpreter.row, COLUMN_SP),
                               substitute_cfa(&interpreter.row, COLUMN_FP)};
  return true;
}
