/* Symbolic values of registers, and the evaluation of DWARF expressions (DWARF 5, section 2.5) to
 * such values. Nothing here reads the stack. */
#ifndef GLEANER_SITES_FORMULA_H
#define GLEANER_SITES_FORMULA_H

#include "sites/dwarf_reader.h"

/* base + offset or, if `loaded`, the word at that address. */
struct formula {
  int64_t offset;
  int base; /* A DWARF register number, or one of the values below. */
  bool loaded;
};

enum {
  FORMULA_OTHER = -1, /* Undefined, or not expressible in this form. */
  FORMULA_CONSTANT = -2,
  FORMULA_CFA = -3, /* The canonical frame address. */
};

/* Returns FORMULA_OTHER for a `number` that no processor has. */
struct formula formula_from_register(uint64_t number);

struct formula formula_add_offset(struct formula formula, int64_t offset);
struct formula formula_dereference(struct formula address);

/* `initial` is on the evaluation stack at the start. Register `pc_register` has the value `pc`. */
struct formula formula_evaluate(struct dwarf_reader expression, struct formula initial,
                                uint64_t pc_register, uintptr_t pc);

#endif
