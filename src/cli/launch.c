#include "cli/launch.h"

#include <errno.h>
#include <glib.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/executable.h"
#include "cli/fail.h"
#include "cli/library.h"
#include "os/file.h"

__attribute__((noreturn)) static void fail_to_run(const char *name) {
  if (errno == ENOENT && !strchr(name, '/')) fail(EXIT_NOT_FOUND, "%s: command not found", name);
  fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "cannot run %s: %m", name);
}

/* Sets errno if not. Opening the file would tell best, but would create it or wake a FIFO. */
static bool can_write(const char *path) {
  if (file_stream_named(path) >= 0) return true;
  struct stat status;
  if (stat(path, &status) != 0) {
    const char *directory = dirname(g_strdup(path));
    return errno == ENOENT && (strstr(directory, "%p") || access(directory, W_OK | X_OK) == 0);
  }
  errno = EISDIR;
  return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
}

static void settle_file(struct options *options, const struct option_row *row) {
  const char *path = (const char *)options + row->offset;
  if (!*path || (row->keyword && strcmp(path, row->keyword) == 0)) return;
  if (!can_write(path)) fail(EXIT_GLEANER_FAILED, "cannot write %s=%s: %m", row->name, path);
  if (*path == '/') return;
  char directory[PATH_MAX];
  if (!getcwd(directory, sizeof directory))
    fail(EXIT_GLEANER_FAILED, "cannot find the current directory for %s=%s: %m", row->name, path);
  char storage[PATH_MAX];
  struct text error = text_over(storage, sizeof storage);
  if (!options_set(options, row, g_strdup_printf("%s/%s", directory, path), &error))
    fail(EXIT_GLEANER_FAILED, "%s", storage);
}

static void export(const char *name, const char *value) {
  if (setenv(name, value, 1) != 0) fail(EXIT_GLEANER_FAILED, "cannot set %s: %m", name);
}

static void export_options(struct options *options) {
  for (const struct option_row *row = option_table; row->help; row++)
    if (row->kind == OPTION_FILE) settle_file(options, row);
  char storage[OPTIONS_TEXT_BYTES];
  struct text list = text_over(storage, sizeof storage);
  options_format(options, &list);
  export(OPTIONS_VARIABLE, storage);
}

/* First, because the first library that defines malloc is the one that serves it. The loader
 * ignores a second mention of the same file. */
static void export_preload(void) {
  const char *library = library_preload_path();
  const char *others = getenv("LD_PRELOAD");
  export("LD_PRELOAD", others && *others ? g_strdup_printf("%s:%s", library, others) : library);
}

const char *launch_find(char *const *command) {
  if (!command[0]) fail(EXIT_GLEANER_FAILED, "no command given; name it after '--'");
  const char *path = executable_find(command[0]);
  if (!path) fail_to_run(command[0]);
  return path;
}

void launch_export(struct options *options) {
  export_options(options);
  export_preload();
}

void launch_exec(const char *path, char *const *command) {
  /* Unlike execv, this hands a script without a #! line to the shell. */
  execvp(path, command);
  if (errno == ENOENT) fail(EXIT_NOT_FOUND, "cannot run %s: its interpreter was not found", path);
  fail_to_run(path);
}
