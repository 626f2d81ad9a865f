#include "runtime/launch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/collector.h"
#include "graph/stream.h"
#include "os/file.h"
#include "os/symbols.h"
#include "os/syscall.h"
#include "runtime/exec_guard.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define OPTIONS_PREFIX OPTIONS_VARIABLE "="

/* What glibc searches when PATH is unset. */
#define DEFAULT_PATH "/bin:/usr/bin"

/* As the loader was given it; "" if Gleaner is only part of the executable. */
static const char *library = "";
static char settings[OPTIONS_TEXT_BYTES];

static bool is_following(void) { return *settings; }

void launch_start(const struct options *options) {
  for (const struct link_map *module = own_module(); module && !*library; module = module->l_next)
    if (module == own_module() || strstr(module->l_name, "libgleaner")) library = module->l_name;
  struct text list = text_over(settings, sizeof settings);
  if (stream_has_directory() && *library) options_format(options, &list);
}

/* The loader takes the last of several. */
static const char *value_in(char *const *environment, const char *prefix) {
  const char *value = "";
  for (char *const *at = environment; at && *at; at++)
    if (text_after(*at, prefix)) value = text_after(*at, prefix);
  return value;
}

/* Each variable's present value, and what must be joined to it. */
struct repair {
  const char *preload;
  const char *options;
  const char *missing_preload;
  const char *missing_options;
};

/* Options that name a directory are those of a `gleaner` command further in, which takes over. */
static struct repair repair_for(char *const *environment) {
  const char *preload = value_in(environment, PRELOAD_PREFIX);
  const char *options = value_in(environment, OPTIONS_PREFIX);
  return (struct repair){preload, options, strstr(preload, "libgleaner") ? "" : library,
                         strstr(options, "records=") ? "" : settings};
}

static bool is_needed(struct repair repair) {
  return *repair.missing_preload || *repair.missing_options;
}

static size_t joined_size(const char *prefix, const char *first, const char *second) {
  return strlen(prefix) + strlen(first) + strlen(second) + sizeof ":";
}

static char *join(char *storage, const char *prefix, const char *first, const char *second) {
  struct text text = text_over(storage, joined_size(prefix, first, second));
  text_format(&text, "%s%s%s%s", prefix, first, *first && *second ? ":" : "", second);
  return storage;
}

/* The first library supplies malloc, and the last setting of an option wins. */
#define PRELOAD_PARTS(repair) PRELOAD_PREFIX, (repair).missing_preload, (repair).preload
#define OPTIONS_PARTS(repair) OPTIONS_PREFIX, (repair).options, (repair).missing_options

static NOINLINE int run_repaired(struct launch *launch, struct repair repair) {
  size_t count = 0;
  while (launch->environment && launch->environment[count]) count++;
  char *environment[count + 3];
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    char *entry = launch->environment[i];
    if (!text_after(entry, PRELOAD_PREFIX) && !text_after(entry, OPTIONS_PREFIX))
      environment[kept++] = entry;
  }
  char preload[joined_size(PRELOAD_PARTS(repair))];
  char options[joined_size(OPTIONS_PARTS(repair))];
  environment[kept++] = join(preload, PRELOAD_PARTS(repair));
  environment[kept++] = join(options, OPTIONS_PARTS(repair));
  environment[kept] = NULL;
  return launch->run(launch, environment);
}

static void append_directory(struct text *path, int directory) {
  char storage[sizeof "/proc/thread-self/fd/2147483647"];
  struct text link = text_over(storage, sizeof storage);
  text_format(&link, "/proc/thread-self/fd/%d", directory);
  long length = directory == AT_FDCWD
                    ? SYSCALL(getcwd, path->bytes, path->capacity) - 1
                    : file_read_link(AT_FDCWD, storage, path->bytes, path->capacity);
  path->length = length > 0 ? (size_t)length : 0;
  path->bytes[path->length] = '\0';
}

/* Whether there is a program at `folder` (of `length` bytes, perhaps none) and the launch's file.
 */
static bool find_in(const struct launch *launch, const char *folder, size_t length,
                    char storage[PATH_MAX]) {
  struct text path = text_over(storage, PATH_MAX);
  if (*(length ? folder : launch->file) != '/') {
    append_directory(&path, launch->directory);
    if (*launch->file) text_append(&path, "/", 1);
  }
  text_format(&path, "%.*s%s%s", (int)length, folder, length ? "/" : "", launch->file);
  struct stat status = {0};
  return SYSCALL(newfstatat, AT_FDCWD, storage, &status, 0) == 0 && S_ISREG(status.st_mode) &&
         SYSCALL(faccessat, AT_FDCWD, storage, X_OK) == 0;
}

static void find_program(const struct launch *launch, char path[PATH_MAX]) {
  if (launch->searches_path && !strchr(launch->file, '/')) {
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : DEFAULT_PATH;; folder++) {
      size_t length = strcspn(folder, ":");
      if (find_in(launch, folder, length, path)) return;
      folder += length;
      if (!*folder) break;
    }
  }
  find_in(launch, "", 0, path);
}

static NOINLINE void record_launch(const struct launch *launch, struct record_launch record) {
  char path[PATH_MAX];
  find_program(launch, path);
  stream_send(RECORD_LAUNCH, &record, sizeof record, path);
}

static int run_and_record(struct launch *launch) {
  if (!is_following() || !launch->file) return launch->run(launch, launch->environment);
  struct record_launch record = {stream_moment()};
  if (launch->replaces_caller) record_launch(launch, record);
  struct repair repair = repair_for(launch->environment);
  int result =
      is_needed(repair) ? run_repaired(launch, repair) : launch->run(launch, launch->environment);
  if (launch->replaces_caller) {
    stream_send(RECORD_LAUNCH_FAILED, &record, sizeof record, NULL);
  } else if (launch->child > 0) {
    record.moment.pid = (uint64_t)launch->child;
    record_launch(launch, record);
  }
  return result;
}

int launch_program(struct launch *launch) {
  if (!launch->replaces_caller) return run_and_record(launch);
  collector_leave_nothing_behind();
  struct exec_guard guard = exec_guard_raise();
  int result = run_and_record(launch);
  exec_guard_lower(&guard);
  return result;
}

#define QUOTE_WITHIN_QUOTES "'\\''"

static void append_word(struct text *command, const char *word) {
  text_format(command, " '");
  for (; *word; word++) text_format(command, *word == '\'' ? QUOTE_WITHIN_QUOTES : "%c", *word);
  text_format(command, "'");
}

/* Changing `environ` for the length of the call would show in other threads. */
char *launch_shell_command(const char *command) {
  if (!is_following() || !command) return NULL;
  struct repair repair = repair_for(environ);
  if (!is_needed(repair)) return NULL;
  char preload[joined_size(PRELOAD_PARTS(repair))];
  char options[joined_size(OPTIONS_PARTS(repair))];
  static const char run_shell[] = "; exec /bin/sh -c";
  size_t size = sizeof QUOTE_WITHIN_QUOTES * (sizeof preload + sizeof options + strlen(command)) +
                sizeof "export '' '' '' sh" + sizeof run_shell;
  char *storage = malloc(size);
  if (!storage) return NULL;
  struct text repaired = text_over(storage, size);
  text_format(&repaired, "export");
  append_word(&repaired, join(preload, PRELOAD_PARTS(repair)));
  append_word(&repaired, join(options, OPTIONS_PARTS(repair)));
  text_format(&repaired, "%s", run_shell);
  append_word(&repaired, command);
  text_format(&repaired, " sh");
  return storage;
}

void launch_note_signal(pid_t target) {
  if (!is_following()) return;
  struct record_signal_sent record = {stream_moment()};
  record.target.pid = target > 0 ? (uint64_t)target : 0;
  stream_send(RECORD_SIGNAL_SENT, &record, sizeof record, NULL);
}

void launch_again_without_library(char *const *arguments, char **environment) {
  char executable[PATH_MAX];
  if (!*library || file_read_link(AT_FDCWD, "/proc/self/exe", executable, sizeof executable) <= 0)
    return;
  bool was_preloaded = false;
  for (char **entry = environment; *entry; entry++) {
    char *place = text_after(*entry, PRELOAD_PREFIX) ? strstr(*entry, library) : NULL;
    if (!place) continue;
    const char *rest = place + strlen(library);
    rest += strspn(rest, ": ");
    memmove(place, rest, strlen(rest) + 1);
    was_preloaded = true;
  }
  if (was_preloaded) SYSCALL(execve, executable, arguments, environment);
}
