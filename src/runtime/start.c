#include "runtime/start.h"

#include <string.h>
#include <unistd.h>

#include "collect/collector.h"
#include "heap/span.h"
#include "os/notice.h"
#include "os/process.h"
#include "os/residence.h"
#include "os/syscall.h"
#include "runtime/fork.h"
#include "runtime/listener.h"
#include "runtime/rivals.h"
#include "runtime/thread.h"
#include "runtime/watch.h"
#include "sites/sites.h"

struct options runtime_options;
bool runtime_has_started;

/* The program may change its directory before the file is written. */
static bool make_absolute(const struct option_row *row, struct text *error) {
  const char *path = (const char *)&runtime_options + row->offset;
  if (!*path || *path == '/' || (row->keyword && strcmp(path, row->keyword) == 0)) return true;
  char storage[PATH_MAX + 1];
  long length = SYSCALL(getcwd, storage, sizeof storage);
  if (length <= 0) return true;
  struct text absolute = {storage, (size_t)length - 1, sizeof storage, false};
  text_format(&absolute, "/%s", path);
  return options_set(&runtime_options, row, storage, error);
}

static NOINLINE void read_options(const char *text) {
  char storage[400];
  struct text error = text_over(storage, sizeof storage);
  bool is_valid = options_parse(&runtime_options, text, &error);
  for (const struct option_row *row = option_table; is_valid && row->name; row++)
    if (row->kind == OPTION_FILE) is_valid = make_absolute(row, &error);
  if (is_valid) return;
  notices_start("");
  notice(OPTIONS_VARIABLE ": %s", storage);
  SYSCALL(exit_group, EXIT_GLEANER_FAILED);
}

void runtime_start_now(void) {
  runtime_has_started = true;
  rivals_avoid_waking();
  const char *text = process_variable(OPTIONS_VARIABLE);
  if (text) read_options(text);
  /* A check must see frees as they are. */
  if (runtime_options.mode != MODE_COLLECT) runtime_options.holds_frees = false;
  notices_start(runtime_options.log);
  if (runtime_keeps_notes()) spans_keep_notes();
  residence_note_inherited_filter();
  collector_start(&runtime_options);
  threads_start();
  fork_handlers_register();
  if (runtime_keeps_notes()) sites_start();
  if (watch_is_on()) watch_start();
  listener_start();
}
