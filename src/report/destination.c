#include "report/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "report/error.h"

static int standard_descriptor(const char *path) {
  if (!path) return STDERR_FILENO;
  return strcmp(path, "-") ? file_stream_named(path) : STDOUT_FILENO;
}

/* A name for an open descriptor may lead to a regular file, such as a log, that is not ours to
 * replace. */
static bool is_written_in_place(const char *path) {
  struct stat status;
  return g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/") ||
         (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* Replacing a symbolic link would leave what it points to stale. */
static char *file_to_replace(const char *path) {
  char *target = realpath(path, NULL);
  return target ? target : g_strdup(path);
}

static bool fail_to_write(const char *path, int number, GError **error) {
  return FAIL(error, "cannot write %s: %s", path ? path : "the report", g_strerror(number));
}

bool destination_check(const char *path, GError **error) {
  if (standard_descriptor(path) >= 0) return true;
  if (g_file_test(path, G_FILE_TEST_IS_DIR)) return fail_to_write(path, EISDIR, error);
  if (is_written_in_place(path)) return !access(path, W_OK) || fail_to_write(path, errno, error);
  g_autofree char *file = file_to_replace(path);
  g_autofree char *directory = g_path_get_dirname(file);
  g_autofree char *inside = g_build_filename(directory, ".", NULL);
  return !access(inside, W_OK | X_OK) || fail_to_write(path, errno, error);
}

bool destination_write(const char *path, const GString *text, GError **error) {
  int standard = standard_descriptor(path);
  if (standard < 0 && !is_written_in_place(path)) {
    g_autofree char *file = file_to_replace(path);
    if (g_file_set_contents(file, text->str, (gssize)text->len, error)) return true;
    g_prefix_error(error, "cannot write %s: ", path);
    return false;
  }
  int descriptor = standard >= 0 ? standard : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor < 0) return fail_to_write(path, errno, error);
  /* The command shared this open file, and may have left it non-blocking. */
  int flags = fcntl(descriptor, F_GETFL);
  fcntl(descriptor, F_SETFL, flags & ~O_NONBLOCK);
  long result = file_write_all(descriptor, text->str, text->len);
  fcntl(descriptor, F_SETFL, flags);
  if (standard < 0) close(descriptor);
  return result >= 0 || fail_to_write(path, (int)-result, error);
}

bool destination_takes_escapes(const char *path) {
  return g_strcmp0(getenv("TERM"), "dumb") != 0 && isatty(standard_descriptor(path));
}

bool destination_wants_colour(const char *path) {
  const char *declined = getenv("NO_COLOR");
  return !(declined && *declined) && destination_takes_escapes(path);
}
