/* For suites that run real programs with collections forced, and under `gleaner audit`. */
#ifndef GLEANER_TEST_SYSTEM_AUDITED_H
#define GLEANER_TEST_SYSTEM_AUDITED_H

#include <glob.h>

#include "support/command.h"

/* With stats=stats.%p in the test's directory. */
static inline double collections_in_all_processes(void) {
  glob_t files;
  cr_assert(glob(temp_path("stats.*"), 0, NULL, &files) == 0, "no process wrote statistics");
  double sum = 0;
  for (size_t i = 0; i < files.gl_pathc; i++)
    sum += json_file_number(files.gl_pathv[i], "collections");
  return sum;
}

static inline const char *const *under_audit(const char *const *command) {
  enum { OWN_WORDS = 6, MOST_WORDS = 40 };
  static const char *words[MOST_WORDS];
  memcpy(words,
         ARGS(built_command(), "audit", "--format=json", "--output", temp_path("audit.json"), "--"),
         OWN_WORDS * sizeof *words);
  for (size_t i = OWN_WORDS; (words[i] = *command++); i++) cr_assert_lt(i + 1, MOST_WORDS);
  return words;
}

static inline double in_audit(const char *key) {
  return json_file_number(temp_path("audit.json"), key);
}

static inline void assert_audit_is_clean(struct outcome outcome) {
  cr_assert(outcome.status == 0, "status %d: %.2000s\n%.6000s", outcome.status, outcome.err,
            read_whole_file(temp_path("audit.json")));
  cr_assert_eq(in_audit("hidden_blocks"), 0);
  cr_assert_geq(in_audit("collections"), 10);
  cr_log_info("%.0f processes, %.0f collections, %.0f blocks, %.0f judged dead",
              in_audit("processes_checked"), in_audit("collections"), in_audit("allocated_blocks"),
              in_audit("judged_dead_blocks"));
}

#endif
