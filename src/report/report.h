/* The outcome of a run, as every format sees it.
 *
 * census.h fills in the processes and gather.h the findings; suppress.h and baseline.h then
 * take findings away, and formats.h renders what is left. All strings are printable and interned
 * (user_text.h). */
#ifndef GLEANER_REPORT_REPORT_H
#define GLEANER_REPORT_REPORT_H

#include "report/amount.h"
#include "report/stack_table.h"

enum report_kind { REPORT_LEAKS, REPORT_AUDIT, REPORT_HEAP };

/* The subcommand that makes it. */
const char *report_kind_id(enum report_kind kind);

/* In the order of a report. */
enum finding_kind {
  FINDING_LOST,
  FINDING_POSSIBLY_LOST,
  FINDING_STILL_REACHABLE,
  FINDING_FREED,
  FINDING_REALLOCATED,
  FINDING_CHANGED,
  FINDING_READ,
  FINDING_REACHED_AGAIN,
  FINDING_UNREACHABLE, /* only in a report's `unreachable` */
  FINDING_RETAINED,
  FINDING_GROWN,
  FINDING_OVERGROWN, /* grown, where that fails */
  FINDING_KINDS,
};

struct finding_traits {
  const char *id;     /* for programs */
  const char *phrase; /* follows "8 bytes in 1 block" */
  const char *meaning;
  enum report_kind report;
  bool fails;
};
extern const struct finding_traits finding_traits[FINDING_KINDS];

/* Blocks of one stack that a finding's own blocks hold, or are reached through. */
struct holding {
  const struct stack *stack;
  struct record_amount amount;
};

/* All blocks of one kind from one stack, in every process, with whatever they hold. */
struct finding {
  enum finding_kind kind;
  const struct stack *stack;
  struct record_amount direct;
  struct record_amount reclaimed; /* the part of that which the collector has taken back */
  struct record_amount unwatched; /* the part of that whose reads an audit could not detect */
  uint64_t cycles;                /* how many of the direct blocks are part of a cycle */
  GArray *held;                   /* of struct holding, largest first */
  GPtrArray *programs;            /* distinct paths */
  uint64_t processes;
  const char *first_command; /* the arguments of the first of those processes */
  uint64_t first_pid;
  struct record_amount growth; /* beyond the baseline, if that has this leak */

  /* Only in a heap report, where a finding is of one process and one path. */
  const struct heap_root *root;
  /* Of struct holding, from the root to just before these blocks. A step's bytes include all that
   * it leads to. */
  GArray *path;
  struct record_amount shared;   /* the part of the total that other roots reach too */
  const struct heap_root *rival; /* one of those */
  const struct finding *whole;   /* if the amounts are growth, the finding that has grown */
};

enum unchecked_cause {
  UNCHECKED_UNABLE,
  UNCHECKED_STILL_RUNNING,
  UNCHECKED_KILLED,
};

/* The processes of one program that went unchecked for one reason. */
struct unchecked {
  const char *program;
  const char *reason; /* follows "PROGRAM was not checked: " */
  enum unchecked_cause cause;
  bool fails;
  uint64_t processes;
};

/* How one suppression fared. */
struct rule_use {
  const char *name;
  const char *file;
  unsigned line;
  struct record_amount matched;
};

struct report {
  enum report_kind kind;
  const char *command; /* quoted for a shell */
  int command_status;
  bool counts_reclaimed; /* it is of a running process in collect mode */
  struct stack_table *stacks;

  uint64_t processes_checked;
  uint64_t processes_skipped; /* by --only */
  GArray *unchecked;          /* of struct unchecked */

  GPtrArray *findings; /* by kind, then largest first */
  GPtrArray *known;    /* the findings that the baseline excuses */
  bool has_baseline;
  uint64_t baseline_gone; /* its leaks that were not seen again */
  GArray *rule_uses;      /* of struct rule_use */
  struct record_amount suppressed;
  bool lists_kind[FINDING_KINDS]; /* whether findings of a kind were asked for */

  struct record_checked kept; /* summed over the processes */
  struct record_audit_totals audit;
  /* Of struct finding, largest first: all that an audit judged dead. Suppressions do not apply. */
  GPtrArray *unreachable;
  struct record_amount unwatched; /* summed over those */
  struct {
    GPtrArray *roots; /* of struct heap_root, largest first */
    struct record_amount reachable;
    struct record_amount unreachable;
    struct record_amount earlier; /* reachable in the baseline */
  } heap;
  guint most_listed; /* findings, in the formats that people read in full */
};

struct report *report_new(enum report_kind kind);
void report_free(struct report *report);

struct finding *finding_new(enum finding_kind kind, const struct stack *stack);
/* With the stack and the processes of `model`, and no blocks. */
struct finding *finding_new_like(enum finding_kind kind, const struct finding *model);
void finding_free(struct finding *finding);

static inline guint report_listed_findings(const struct report *report) {
  return MIN(report->findings->len, report->most_listed);
}

/* Direct and held together. */
struct record_amount finding_total(const struct finding *finding);

static inline bool finding_has_grown(const struct finding *finding) {
  return !amount_is_zero(finding->growth);
}

/* Puts findings and their holdings in order; the same run gives the same order. */
void report_sort(struct report *report);

struct tally {
  uint64_t findings;
  struct record_amount total;
  struct record_amount direct;
  struct record_amount reclaimed;
};

/* Over the findings that fail a run. */
struct tally tally_failures(const GPtrArray *findings);

/* Whether something was checked, and everything that had to be. */
bool report_is_complete(const struct report *report);

#endif
