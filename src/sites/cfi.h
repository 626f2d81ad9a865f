/* Interprets call frame instructions (DWARF 5, section 6.4.2) for the registers that a stack walk
 * needs. Uses less than 1 KiB of stack, and no other memory. */
#ifndef GLEANER_SITES_CFI_H
#define GLEANER_SITES_CFI_H

#include "sites/eh_frame.h"
#include "sites/formula.h"

/* The caller's registers, in terms of the registers at an instruction of the callee. */
struct unwind_step {
  struct formula pc;
  struct formula sp;
  struct formula fp;
};

/* `fde` covers `pc`. `sp_register` and `fp_register` are DWARF register numbers. Returns false if
 * the instructions are malformed or unknown. */
bool cfi_compute_step(const struct fde *fde, uintptr_t pc, unsigned sp_register,
                      unsigned fp_register, struct unwind_step *step);

#endif
