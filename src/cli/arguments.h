/* The command line of a subcommand. */
#ifndef GLEANER_CLI_ARGUMENTS_H
#define GLEANER_CLI_ARGUMENTS_H

#include "cli/subcommand.h"

/* argv[0] is the subcommand's name. Options end at `--` or at the first operand. Exits after
 * --help, and fails on a faulty option, there or in GLEANER_OPTIONS. */
void arguments_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct invocation *invocation);

#endif
