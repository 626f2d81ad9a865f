/* Changing what libc's own symbol table says. */
#ifndef GLEANER_OS_LIBC_SYMBOLS_H
#define GLEANER_OS_LIBC_SYMBOLS_H

#include "base/bits.h"

struct redirection {
  const char *name;
  void *function;
};

/* Makes later lookups of these names in libc give these functions. False if the table could not be
 * made writable. One call at a time. */
bool libc_symbols_redirect(const struct redirection *redirections, size_t count);

#endif
