/* The options of the library. One table serves GLEANER_OPTIONS, `--key=value` and `--help`.
 * Nothing here allocates. */
#ifndef GLEANER_BASE_OPTIONS_H
#define GLEANER_BASE_OPTIONS_H

#include <limits.h>

#include "base/text.h"

#define OPTIONS_VARIABLE "GLEANER_OPTIONS"

/* Exit statuses that the library and the command share. */
enum { EXIT_FINDING = 23, EXIT_GLEANER_FAILED = 125 };

enum run_mode { MODE_COLLECT, MODE_LEAKS, MODE_AUDIT };
enum reclaim_policy { RECLAIM_YES, RECLAIM_ALL, RECLAIM_NO, RECLAIM_FORCE };
enum shown_kinds { SHOW_LOST, SHOW_POSSIBLE, SHOW_REACHABLE }; /* Each includes those before. */

/* All zero is the defaults. */
struct options {
  enum run_mode mode;
  enum reclaim_policy reclaim;
  size_t every; /* 0: off. */
  bool stacks;
  bool holds_frees;
  bool pauses_briefly;
  bool verbose;
  enum shown_kinds show;
  char stats[PATH_MAX]; /* "": none. */
  char log[PATH_MAX];   /* "": standard error. Else a file, or "syslog". */

  /* Set by the command, as graph/records.h describes. */
  char records[PATH_MAX];
  bool ends_with_graph; /* In place of the last leak check. */
};

enum option_kind {
  OPTION_CHOICE, /* An enum or bool whose values are in the order of the words in `values`. */
  OPTION_SIZE,   /* A size_t. */
  OPTION_FILE,   /* A char[PATH_MAX]: a path in which %p is the pid, or else `keyword`. */
};

struct option_row {
  const char *name;
  enum option_kind kind;
  const char *values; /* As --help shows them. For a choice: words between '|', default first. */
  const char *keyword;
  const char *help; /* NULL if only the command sets it. Such rows come last. */
  size_t offset;    /* Of the field in struct options. */
  size_t size;
};

/* Ends with a row whose name is NULL. */
extern const struct option_row option_table[];

/* Applies `key=value:key=value` on top of `options`; the last value of a key wins. Keys and choices
 * ignore letter case, blanks around keys and values are dropped, and a backslash makes the next
 * character plain. `text` may be NULL. On failure, `error` gets one sentence without a newline that
 * names the fault and what is valid. */
bool options_parse(struct options *options, const char *text, struct text *error);

/* Applies one value, taken literally. */
bool options_set(struct options *options, const struct option_row *row, const char *value,
                 struct text *error);

/* Appends every setting that is not the default, so that options_parse reads back the same. */
void options_format(const struct options *options, struct text *list);

/* Enough for options_format, were every character escaped. */
#define OPTIONS_TEXT_BYTES (3 * sizeof(struct options))

#endif
