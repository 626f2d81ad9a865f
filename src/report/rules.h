/* Suppression rules, in the languages of LeakSanitizer and Valgrind. */
#ifndef GLEANER_REPORT_RULES_H
#define GLEANER_REPORT_RULES_H

#include "report/frame.h"

/* Valgrind's match-leak-kinds. */
enum leak_kind {
  LEAK_DEFINITE = 1,
  LEAK_INDIRECT = 2,
  LEAK_POSSIBLE = 4,
  LEAK_REACHABLE = 8,
  LEAK_ANY_KIND = 15,
};

enum step_kind { STEP_FUNCTION, STEP_OBJECT, STEP_SOURCE, STEP_ANY_FRAMES };

/* One frame line of a Valgrind entry. */
struct step {
  enum step_kind kind;
  GPatternSpec *glob; /* NULL for STEP_ANY_FRAMES */
  unsigned line;      /* for STEP_SOURCE; 0 is any */
};

struct rule {
  char *name;
  char *file;
  unsigned line;
  unsigned kinds; /* of enum leak_kind */

  /* Either Valgrind's frames, */
  GArray *steps;
  /* or LeakSanitizer's pattern, cut at each star; one that is not anchored has a star there. */
  char **pieces;
};

/* An empty list of struct rule. */
GPtrArray *rules_new(void);

/* Adds the rules in `text`, as text_file.h decodes it. The two languages may be mixed. Valgrind's
 * entries for other errors than leaks are passed over. An error starts "FILE:LINE: ". */
bool rules_parse(GPtrArray *rules, const char *file, const char *text, GError **error);

bool rules_load(GPtrArray *rules, const char *path, GError **error);

bool rule_matches(const struct rule *rule, const struct stack *stack);

/* A glob for what Valgrind calls the allocator's frame. */
const char *valgrind_allocator_name(enum record_allocator allocator);

#endif
