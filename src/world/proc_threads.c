#include "world/proc_threads.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/file.h"
#include "os/syscall.h"

enum {
  PATH_BYTES = sizeof "/proc/4294967295/task/4294967295/syscall",
  /* A directory links to itself and its parent, and this one to each thread as well. */
  LINKS_BESIDE_THREADS = 2,
  STAT_BYTES = 256,
  FIELDS_FROM_STATE_TO_FLAGS = 6,
  /* Task flags. Old kernels gave both bits other meanings, so the name must agree. */
  PF_IO_WORKER = 0x10,
  PF_USER_WORKER = 0x4000,
};

static char directory[PATH_BYTES];
static int locator_entry;
static bool numbers_differ;

static size_t count_threads_in(const char *path) {
  struct stat status = {0};
  SYSCALL(newfstatat, AT_FDCWD, path, &status, 0);
  return excess(status.st_nlink, LINKS_BESIDE_THREADS);
}

bool proc_caller_is_alone(void) { return count_threads_in("/proc/self/task") == 1; }

size_t proc_thread_count(void) { return count_threads_in(directory); }

bool proc_locate(void) {
  char link[PATH_BYTES];
  if (file_read_link(AT_FDCWD, "/proc/thread-self", link, sizeof link) < 0) return false;
  const char *cursor = link;
  long process = (long)text_read_number(&cursor, 10);
  cursor = text_after(cursor, "/task/");
  if (!cursor) return false;
  locator_entry = (int)text_read_number(&cursor, 10);
  numbers_differ = process != SYSCALL(getpid) || locator_entry != SYSCALL(gettid);
  struct text path = text_over(directory, sizeof directory);
  text_format(&path, "/proc/%ld/task", process);
  return true;
}

static const char *path_of(char storage[PATH_BYTES], int entry, const char *name) {
  struct text path = text_over(storage, PATH_BYTES);
  text_format(&path, "%s/%d/%s", directory, entry, name);
  return storage;
}

struct status_field {
  const char *label;
  unsigned base;
  uint64_t value;
};

static bool read_field(const char *line, void *context) {
  struct status_field *field = context;
  if (!text_after(line, field->label)) return true;
  const char *last = strrchr(line, '\t');
  if (last) field->value = text_read_number(&last, field->base);
  return false;
}

/* The last number on that line of the thread's status, or 0. */
static uint64_t status_number(int entry, const char *label, unsigned base) {
  char path[PATH_BYTES];
  struct status_field field = {.label = label, .base = base};
  file_each_line(AT_FDCWD, path_of(path, entry, "status"), read_field, &field);
  return field.value;
}

uint64_t proc_pending_signals(int entry) { return status_number(entry, "SigPnd:", 16); }

struct listing {
  thread_visitor *visit;
  void *context;
};

static bool visit_entry(int entry, int descriptor, void *context) {
  (void)descriptor;
  const struct listing *listing = context;
  int tid = numbers_differ ? (int)status_number(entry, "NSpid:", 10) : entry;
  return !tid || listing->visit(tid, entry, listing->context);
}

bool proc_each_thread(thread_visitor *visit, void *context) {
  return file_each_number(directory, visit_entry, &(struct listing){visit, context}) == 0;
}

/* Reads "tid (name) state parent group session terminal foreground flags ...", and gives the place
 * of the state, or NULL. */
static const char *read_stat(int entry, char line[STAT_BYTES]) {
  char path[PATH_BYTES];
  file_read(AT_FDCWD, path_of(path, entry, "stat"), line, STAT_BYTES);
  const char *end_of_name = strrchr(line, ')');
  return end_of_name ? text_after(end_of_name, ") ") : NULL;
}

bool proc_locator_is_suspended(void) {
  char line[STAT_BYTES];
  const char *state = read_stat(locator_entry, line);
  return state && *state == 'T';
}

enum thread_nature proc_thread_nature(int entry) {
  char line[STAT_BYTES];
  const char *field = read_stat(entry, line);
  const char *name = strchr(line, '(');
  if (!name || !field) return THREAD_UNCLEAR;
  if (*field == 'Z' || *field == 'X') return THREAD_INERT;
  for (int skipped = 0; field && skipped < FIELDS_FROM_STATE_TO_FLAGS; skipped++)
    field = strchr(field + 1, ' ');
  if (!field) return THREAD_UNCLEAR;
  uint64_t flags = text_read_number(&field, 10);
  if (!(flags & (PF_IO_WORKER | PF_USER_WORKER))) return THREAD_ORDINARY;
  bool named_so =
      text_after(name, "(iou-") || text_after(name, "(vhost-") || text_after(name, "(kvm-");
  return named_so ? THREAD_INERT : THREAD_UNCLEAR;
}

static bool read_word(const char **cursor, uintptr_t *word) {
  *cursor = text_after(*cursor, " 0x");
  if (*cursor) *word = text_read_number(cursor, 16);
  return *cursor != NULL;
}

long proc_read_call(const char *path, struct call_site *site) {
  char line[256]; /* "number", then " 0x..." for each argument, sp and pc. */
  long length = file_read(AT_FDCWD, path, line, sizeof line);
  if (length < 0) return length;
  const char *cursor = line;
  site->call.number = (long)text_read_number(&cursor, 10);
  for (size_t i = 0; i < CALL_ARGUMENTS; i++)
    if (!read_word(&cursor, (uintptr_t *)&site->call.arguments[i])) return -EAGAIN;
  return read_word(&cursor, &site->sp) && read_word(&cursor, &site->pc) ? 0 : -EAGAIN;
}

long proc_blocked_call(int entry, struct call_site *site) {
  char path[PATH_BYTES];
  return proc_read_call(path_of(path, entry, "syscall"), site);
}
