/* Runs a command and stays out of its way until it and its descendants have ended. */
#ifndef GLEANER_CLI_SUPERVISOR_H
#define GLEANER_CLI_SUPERVISOR_H

#include <stdbool.h>
#include <sys/types.h>

struct supervised {
  pid_t pid;
  int status;     /* as the shell gives it */
  bool survivors; /* descendants were still running at the end of the wait */
};

/* `path` and `command` are as for launch_exec. Signals sent to this process go on to the command.
 * Once it has ended, descendants get `wait_seconds` more, or until an interrupt; they are never
 * killed. Returns with those signals still held off, so that the caller can tidy up. */
struct supervised supervise(const char *path, char *const *command, double wait_seconds);

/* Lets signals end this process again. */
void supervisor_release_signals(void);

#endif
