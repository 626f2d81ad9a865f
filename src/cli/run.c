/* gleaner run. The command replaces this process, so its signals, streams, process id and exit
 * status need no passing on. */
#include "cli/executable.h"
#include "cli/fail.h"
#include "cli/launch.h"
#include "cli/subcommand.h"

static int run(struct invocation *invocation) {
  const char *path = launch_find(invocation->command);
  const char *obstacle = executable_obstacle(path);
  if (obstacle) fail(EXIT_GLEANER_FAILED, "cannot preload the library: %s", obstacle);
  launch_export(&invocation->options);
  launch_exec(path, invocation->command);
}

const struct subcommand run_subcommand = {
    .name = "run",
    .usage = "[OPTIONS] -- COMMAND [ARGUMENT...]",
    .summary = "Run COMMAND, and reclaim the blocks that it forgets to free.",
    .main = run,
};
