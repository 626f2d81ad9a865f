/* Assertions that stay in release builds. They guard Gleaner's own invariants, never the program's
 * conduct: going on with broken metadata would damage the program's data. */
#ifndef GLEANER_BASE_CHECK_H
#define GLEANER_BASE_CHECK_H

#include "base/bits.h"

#define CHECK(condition) (LIKELY(condition) ? (void)0 : check_failed(__FILE__, __LINE__))

/* Names the place on standard error and traps. */
__attribute__((noreturn, cold)) void check_failed(const char *file, unsigned line);

#endif
