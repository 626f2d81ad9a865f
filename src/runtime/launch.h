/* Programs that a watched process starts. Under the `gleaner` command, they get the library even if
 * their environment was cleared, and the command hears of each, so that it knows which never ran
 * with it. Except where stated, nothing here allocates or writes to shared memory, so it all works
 * in a vfork child. */
#ifndef GLEANER_RUNTIME_LAUNCH_H
#define GLEANER_RUNTIME_LAUNCH_H

#include <sys/types.h>

#include "base/options.h"
#include "graph/records.h"

/* Without this, the rest changes and records nothing. */
void launch_start(const struct options *options);

struct launch {
  int directory; /* A descriptor or AT_FDCWD. */
  const char *file;
  bool searches_path;
  bool replaces_caller;
  char *const *environment;
  /* Calls libc. A replacement returns only if it fails; any other sets `child` if it succeeds. */
  int (*run)(struct launch *launch, char *const *environment);
  const void *arguments; /* For `run`. */
  pid_t child;
};

/* Gives the result of `run`, and leaves errno as that does. */
int launch_program(struct launch *launch);

/* For system and popen, which take the environment from `environ`: NULL if that will do, or else a
 * command from malloc that repairs it and then runs `command`. */
char *launch_shell_command(const char *command);

/* Before kill sends a signal. */
void launch_note_signal(pid_t target);

/* Runs this program again from its start without the library, if the library was preloaded. */
void launch_again_without_library(char *const *arguments, char **environment);

#endif
