/* What a subcommand declares about itself. Parsing and --help both follow from it; main.c lists
 * the subcommands. */
#ifndef GLEANER_CLI_SUBCOMMAND_H
#define GLEANER_CLI_SUBCOMMAND_H

#include "base/options.h"

/* An option of one subcommand, which the library never sees. */
struct own_option {
  const char *name;
  const char *values; /* As --help shows them; NULL if it takes no value. */
  const char *help;
  void (*take)(const char *value); /* Called at each use; calls fail() on a bad value. */
  bool value_is_optional;          /* Then `take` may get NULL. */
};

struct invocation {
  struct options options; /* GLEANER_OPTIONS, then the command line. */
  char **command;         /* The operands, ending with NULL. There may be none. */
};

struct subcommand {
  const char *name;
  const char *usage; /* What follows the name. */
  const char *summary;
  const struct own_option *own_options;       /* NULL, or ends with a row whose name is NULL. */
  bool starts_no_program;                     /* If so, it has no use for the library's options. */
  int (*main)(struct invocation *invocation); /* Gives the exit status. */
};

extern const struct subcommand run_subcommand;
extern const struct subcommand leaks_subcommand;
extern const struct subcommand audit_subcommand;
extern const struct subcommand status_subcommand;
extern const struct subcommand heap_subcommand;
extern const struct subcommand report_records_subcommand;

#endif
