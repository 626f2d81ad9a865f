#include "base/check.h"

#include <unistd.h>

#include "base/text.h"

void check_failed(const char *file, unsigned line) {
  char storage[200];
  struct text message = text_over(storage, sizeof storage);
  text_format(&message, "gleaner: internal error at %s:%u\n", file, line);
  ssize_t written = write(STDERR_FILENO, message.bytes, message.length);
  (void)written;
  __builtin_trap();
}
