/* Runs programs from Criterion tests:
 *
 *   struct outcome outcome = RUN(ARGS(built_program("leaky"), "10"), .gleaner = "every=1M");
 *   assert_status(outcome, 0);
 */
#ifndef GLEANER_TEST_SUPPORT_COMMAND_H
#define GLEANER_TEST_SUPPORT_COMMAND_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

#include "support/files.h"

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run_command((struct command){.argv = __VA_ARGS__})
#define START(...) start_command((struct command){.argv = __VA_ARGS__})

/* The test's own LD_PRELOAD and GLEANER_OPTIONS are never passed on. */
struct command {
  const char *const *argv; /* argv[0] is looked up on PATH. */
  const char *const *env;  /* NAME=value settings to add, or NULL. */
  const char *gleaner;     /* If not NULL, preloads the built library with these options. */
  const char *input;       /* Standard input; empty if NULL. */
  const char *directory;   /* The test's own if NULL. */
  unsigned timeout_s;      /* A guard against hangs, which fail the test. 0 is a generous one. */
};

struct outcome {
  int status; /* As the shell gives it: 128 + N after signal N. */
  char *out;
  char *err;
  size_t peak_bytes; /* Resident, in the largest of the process and those that it waited for. */
};

/* A running command, which leads a process group of its own. */
struct child {
  pid_t pid;
  unsigned timeout_s;
  const char *name;
  const char *out_path; /* Files that grow as it writes. */
  const char *err_path;
};

struct child start_command(struct command command);

bool has_ended(struct child child);

/* Waits until the child has written `text` to standard output. */
void await_output(struct child child, const char *text);

/* Waits for the child to end, then kills what is left of its process group. */
struct outcome finish_command(struct child child);

struct outcome run_command(struct command command);

#define assert_status(run, expected)                                                               \
  do {                                                                                             \
    struct outcome ended = (run);                                                                  \
    cr_assert(ended.status == (expected), "status %d, not %d\nstdout: %.2000s\nstderr: %.4000s",   \
              ended.status, (expected), ended.out, ended.err);                                     \
  } while (0)

#define assert_contains(text, part)                                                                \
  do {                                                                                             \
    const char *haystack = (text), *needle = (part);                                               \
    cr_assert(strstr(haystack, needle), "'%s' is not in: %.4000s", needle, haystack);              \
  } while (0)

#endif
