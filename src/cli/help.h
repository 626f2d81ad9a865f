/* --help and --version. Each prints on standard output and gives the exit status. */
#ifndef GLEANER_CLI_HELP_H
#define GLEANER_CLI_HELP_H

#include "cli/subcommand.h"

int help_overview(const struct subcommand *const *subcommands, size_t count);
int help_for_subcommand(const struct subcommand *subcommand);
int help_version(void);

#endif
