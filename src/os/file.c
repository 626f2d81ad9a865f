#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "os/seccomp.h"

static long open_to_read(int directory, const char *path) {
  return SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

long file_read(int directory, const char *path, char *buffer, size_t capacity) {
  buffer[0] = '\0';
  long descriptor = open_to_read(directory, path);
  if (descriptor < 0) return descriptor;
  size_t length = 0;
  long got = 0;
  while (length < capacity - 1 &&
         (got = SYSCALL(read, descriptor, buffer + length, capacity - 1 - length)) > 0)
    length += (size_t)got;
  buffer[length] = '\0';
  SYSCALL(close, descriptor);
  return got < 0 ? got : (long)length;
}

long file_read_link(int directory, const char *path, char *buffer, size_t capacity) {
  long length = SYSCALL_IF_SAFE(readlinkat, directory, path, buffer, capacity - 1);
  buffer[length > 0 ? length : 0] = '\0';
  return length;
}

static long visit_lines(long descriptor, line_visitor *visit, void *context) {
  char buffer[8 * KIB + 1];
  size_t held = 0;
  bool skipping = false; /* The rest of a line that was cut. */
  for (;;) {
    long got = SYSCALL(read, descriptor, buffer + held, sizeof buffer - 1 - held);
    if (got < 0) return got;
    char *line = buffer;
    char *end = buffer + held + got;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
      *newline = '\0';
      if (!skipping && !visit(line, context)) return 0;
      skipping = false;
    }
    held = (size_t)(end - line);
    if (held == sizeof buffer - 1 || (got == 0 && held)) {
      *end = '\0';
      if (!skipping && !visit(line, context)) return 0;
      skipping = true;
      held = 0;
    }
    if (got == 0) return 0;
    memmove(buffer, line, held);
  }
}

long file_each_line(int directory, const char *path, line_visitor *visit, void *context) {
  long descriptor = open_to_read(directory, path);
  if (descriptor < 0) return descriptor;
  long result = visit_lines(descriptor, visit, context);
  SYSCALL(close, descriptor);
  return result;
}

static long visit_numbers(int listing, number_visitor *visit, void *context) {
  _Alignas(struct dirent64) char buffer[4 * KIB] = {0};
  long got;
  while ((got = SYSCALL(getdents64, listing, buffer, sizeof buffer)) > 0) {
    for (long at = 0; at < got;) {
      const struct dirent64 *entry = (const struct dirent64 *)(buffer + at);
      const char *name = entry->d_name;
      int number = (int)text_read_number(&name, 10);
      if (!*name && !visit(number, listing, context)) return 0;
      at += entry->d_reclen;
    }
  }
  return got;
}

long file_each_number(const char *path, number_visitor *visit, void *context) {
  long listing = open_to_read(AT_FDCWD, path);
  if (listing < 0) return listing;
  long result = visit_numbers((int)listing, visit, context);
  SYSCALL(close, listing);
  return result;
}

int file_open_named(const char *pattern, int flags) {
  char storage[PATH_MAX];
  struct text path = text_over(storage, sizeof storage);
  for (const char *mark; (mark = strstr(pattern, "%p")); pattern = mark + 2)
    text_format(&path, "%.*s%ld", (int)(mark - pattern), pattern, SYSCALL(getpid));
  text_format(&path, "%s", pattern);
  if (path.truncated) return -ENAMETOOLONG;
  return (int)SYSCALL_IF_SAFE(openat, AT_FDCWD, storage,
                              flags | O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
}

long file_write_all(int descriptor, const void *bytes, size_t count) {
  for (size_t done = 0; done < count;) {
    long written = SYSCALL(write, descriptor, (const char *)bytes + done, count - done);
    if (written < 0 && written != -EINTR) return written;
    if (written > 0) done += (size_t)written;
  }
  return 0;
}

int file_stream_named(const char *path) {
  if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
  return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}
