/* Starting a command with the library preloaded. A subcommand that waits for it forks before the
 * last step. */
#ifndef GLEANER_CLI_LAUNCH_H
#define GLEANER_CLI_LAUNCH_H

#include "base/options.h"

/* Gives the path of command[0], or fails with the shell's status. */
const char *launch_find(char *const *command);

/* Puts the library at the front of this process's LD_PRELOAD and `options` in its GLEANER_OPTIONS.
 * Paths in `options` become absolute, since the command may change directory. Fails if a file that
 * an option names cannot be written. */
void launch_export(struct options *options);

/* Replaces this process, or fails with the shell's status. */
__attribute__((noreturn)) void launch_exec(const char *path, char *const *command);

#endif
