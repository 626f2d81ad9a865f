/* The ways to write a report. */
#ifndef GLEANER_REPORT_FORMATS_H
#define GLEANER_REPORT_FORMATS_H

#include "report/report.h"

/* Raised only when a field changes its meaning or goes. Every earlier version must still open as a
 * baseline; test/samples has one of each. */
enum { JSON_REPORT_VERSION = 1 };

struct rendering {
  GString *out;
  const struct report *report;
  const char *directory; /* source files below it are shown relative to it */
  bool colour;
};

struct format {
  const char *name;
  const char *extension; /* that implies it */
  void (*render)(const struct rendering *rendering);
};

/* Those that --format offers, text first. Ends with a row whose name is NULL. */
extern const struct format formats[];

/* In any letter case. NULL if there is none. */
const struct format *format_named(const char *name);

/* The format that the file's extension implies, or else text. */
const struct format *format_for_file(const char *path);

void render_text(const struct rendering *rendering);
void render_json(const struct rendering *rendering);
void render_sarif(const struct rendering *rendering);
void render_html(const struct rendering *rendering);
void render_junit(const struct rendering *rendering);
void render_folded(const struct rendering *rendering);

/* Only the closing lines of the text. */
void render_summary(const struct rendering *rendering);

/* Rules that hide each finding. */
void render_valgrind_rules(const struct rendering *rendering);
void render_sanitizer_rules(const struct rendering *rendering);

/* Pieces of the text that other formats quote. */
void append_headline(GString *out, const struct finding *finding); /* one unended line */
void append_origin(GString *out, const struct finding *finding);   /* one unended line */
void append_stack(const struct rendering *rendering, const struct stack *stack, size_t depth,
                  int indent);
void append_compact_stack(GString *out, const struct stack *stack); /* one indented line */
void append_finding(const struct rendering *rendering, const struct finding *finding);
void append_unreachable_list(const struct rendering *rendering);
void append_unchecked(GString *out, const struct unchecked *unchecked); /* one unended line */

#endif
