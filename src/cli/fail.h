/* How the command gives up. It is short-lived, so its small strings are never freed. */
#ifndef GLEANER_CLI_FAIL_H
#define GLEANER_CLI_FAIL_H

#include "base/options.h"

/* As the shell uses them. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

/* Prints "gleaner: MESSAGE" on standard error and exits. */
__attribute__((noreturn, format(printf, 2, 3))) void fail(int status, const char *format, ...);

#endif
