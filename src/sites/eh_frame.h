/* Finds the frame description entry (FDE) for an instruction, through the module's .eh_frame_hdr
 * (Linux Standard Base, "Exception Frames"). Takes no lock, makes no system call, and reads only
 * the module's readable segments, whatever the tables contain. */
#ifndef GLEANER_SITES_EH_FRAME_H
#define GLEANER_SITES_EH_FRAME_H

#include <dlfcn.h>

#include "base/range.h"

/* An FDE, merged with its common information entry (CIE). */
struct fde {
  struct range code;
  struct range initial_instructions; /* From the CIE. */
  struct range instructions;
  uint64_t code_alignment;
  int64_t data_alignment;
  uint64_t return_address_column;
  uint8_t pointer_encoding;
};

/* Returns false if no well-formed FDE of `object` covers `pc`. */
bool eh_frame_find_fde(uintptr_t pc, const struct dl_find_object *object, struct fde *fde);

#endif
