/* The ways in which a program begins and ends. Each ending notes what is still live of the stack,
 * because the frames that follow are laid over dead ones and keep their pointers in unused slots.
 */
#include <stdlib.h>
#include <unistd.h>

#include "os/entry.h"
#include "os/process.h"
#include "preload/export.h"
#include "preload/next.h"
#include "runtime/watch.h"
#include "sites/rules.h"

typedef int main_function(int count, char **arguments, char **environment);

static main_function *programs_main;

static int watched_main(int count, char **arguments, char **environment) {
  watch_before_main();
  int status = programs_main(count, arguments, environment);
  watch_note_exit(status, __libc_stack_end);
  return status;
}

EXPORT_WEAK int __libc_start_main(main_function *main, int count, char **arguments,
                                  void *initialise, void *finalise, void *loaders_finalise,
                                  void *stack_end) {
  runtime_start();
  if (watch_is_on()) {
    programs_main = main;
    main = watched_main;
  } else {
    rules_set_main((uintptr_t)main);
  }
  return NEXT(__libc_start_main)(main, count, arguments, initialise, finalise, loaders_finalise,
                                 stack_end);
}

ENTRY_TARGET void exit_from(int status, int unused, const void *live_stack) {
  (void)unused;
  watch_note_exit(status, live_stack);
  NEXT(exit)(status);
}

ENTRY_TARGET void quick_exit_from(int status, int unused, const void *live_stack) {
  (void)unused;
  watch_note_exit(status, live_stack);
  NEXT(quick_exit)(status);
}

ENTRY_TARGET void exit_at_once_from(int status, int unused, const void *live_stack) {
  (void)unused;
  NEXT(_exit)(watch_end(status, live_stack));
}

/* The parent ends within libc, where its _exit cannot be replaced. */
ENTRY_TARGET int daemon_from(int keep_directory, int keep_files, const void *live_stack) {
  watch_before_daemon(live_stack);
  return NEXT(daemon)(keep_directory, keep_files);
}

/* Where programs await the signal that ends them. Having no arguments, it would keep those of the
 * call before in their registers, and so hide the leak of the block last worked on. */
EXPORT_WEAK int pause(void) {
  typedef int with_all_arguments(long, long, long, long, long, long);
  return ((with_all_arguments *)next_function(NEXT_pause))(0, 0, 0, 0, 0, 0);
}

ENTRY_SAVING_REGISTERS(exit, exit_from);
ENTRY_SAVING_REGISTERS(quick_exit, quick_exit_from);
ENTRY_SAVING_REGISTERS(_exit, exit_at_once_from);
ENTRY_SAVING_REGISTERS(_Exit, exit_at_once_from);
ENTRY_SAVING_REGISTERS(daemon, daemon_from);
