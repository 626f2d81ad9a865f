/* What the benchmark runs, and on which allocators. */
#ifndef GLEANER_BENCH_CATALOG_H
#define GLEANER_BENCH_CATALOG_H

#include <stdbool.h>

enum { MAX_WORDS = 12, MAX_CONTENDERS = 4 };

struct contender {
  const char *name;
  const char *allocator; /* Part of the name of the file that must be serving malloc. */
  const char *preload;
  const char *options;
  const char *suffix;     /* Of its own build of the group's program. */
  const char *subcommand; /* Of gleaner, to run the job under. */
  bool reports_leaks;     /* Then it may write to standard error, and exit 23. */
};

struct job {
  const char *name;
  const char *words[MAX_WORDS]; /* The arguments of the group's program, or else a command. */
  bool on_request;              /* Runs only when it is named. */
};

struct group {
  const char *name;
  const char *title;
  const char *program;                             /* One of bench/workloads, or NULL. */
  struct contender contenders[MAX_CONTENDERS + 1]; /* The first is the baseline. */
  const struct job *jobs;
  int charted;      /* The contender to draw, */
  int charted_peer; /* and against which. */
  /* The time is what the program writes to standard error. Memory is that of the whole machine, so
   * as to include a twin's. */
  bool measures_stall;
};

/* This and the lists in it end with a row whose name is NULL. */
extern const struct group groups[];

#endif
