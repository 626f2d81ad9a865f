/* libunwind as an independent interpreter of unwind tables. It runs in an address space whose
 * registers and stack are symbolic. It is loaded with RTLD_LOCAL, because it exports _Unwind_*
 * functions that would displace libgcc's. */
#ifndef GLEANER_TEST_LIBUNWIND_ORACLE_H
#define GLEANER_TEST_LIBUNWIND_ORACLE_H

#include "sites/cfi.h"

/* Returns false if libunwind cannot be loaded. */
bool oracle_load(void);

enum oracle_result { ORACLE_FOUND, ORACLE_OUTERMOST, ORACLE_NO_TABLE };

/* Sets `step` for the instruction at `pc` in `object`, if the result is ORACLE_FOUND. */
enum oracle_result oracle_compute_step(uintptr_t pc, const struct dl_find_object *object,
                                       struct unwind_step *step);

#endif
