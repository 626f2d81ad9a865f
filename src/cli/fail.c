#include "cli/fail.h"

#include <err.h>
#include <stdarg.h>

void fail(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  verrx(status, format, arguments);
}
