/* What the user wants of a report: the options that every reporting subcommand shares, and the
 * steps that carry them out. Each fails (cli/fail.h) on what is faulty. */
#ifndef GLEANER_CLI_REPORT_REQUEST_H
#define GLEANER_CLI_REPORT_REQUEST_H

#include "report/report.h"

void request_format(const char *name);
void request_output(const char *path);
void request_suppressions(const char *path);
void request_generated_suppressions(const char *path);
void request_suppression_syntax(const char *name);
void request_baseline(const char *path);
void request_earlier_heap(const char *path);
void request_growth_fails(const char *unused);

/* Rows for a table of struct own_option. */
// clang-format off
#define OUTPUT_OPTIONS                                                                             \
  {"format", "FORMAT", "text (the default), json, sarif, junit, html or folded; repeat it "        \
   "with --output for several reports", request_format, false},                                    \
  {"output", "FILE", "write the report here instead of to standard error (with --pid, standard "   \
   "output); - is standard output and %p the process id", request_output, false}
#define REPORT_OPTIONS                                                                             \
  OUTPUT_OPTIONS,                                                                                  \
  {"suppressions", "FILE", "hide what these LeakSanitizer or Valgrind rules match; repeatable",    \
   request_suppressions, false},                                                                   \
  {"gen-suppressions", "FILE", "write rules that hide each finding, to standard error if there "   \
   "is no FILE", request_generated_suppressions, true},                                            \
  {"suppression-syntax", "valgrind|lsan", "the language of those rules",                           \
   request_suppression_syntax, false}
#define BASELINE_OPTIONS                                                                           \
  {"baseline", "FILE", "fail only on leaks that this earlier JSON report lacks", request_baseline, \
   false},                                                                                         \
  {"fail-on-growth", NULL, "also fail if a leak of the baseline has grown", request_growth_fails,  \
   false}
// clang-format on

/* Reports then go to standard output by default, and whatever has been lost since the baseline is
 * new, even from an old stack. Before request_settle. */
void request_for_running_process(void);

/* Call once the options are read and before any work is done, so that none is wasted. */
void request_settle(void);

/* Applies the suppressions and the baseline, writes every output, and gives the exit status.
 * `pid` is for %p. */
int request_fulfil(struct report *report, uint64_t pid);

#endif
