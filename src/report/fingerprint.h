/* What identifies a stack from one build, checkout or machine to the next. */
#ifndef GLEANER_REPORT_FINGERPRINT_H
#define GLEANER_REPORT_FINGERPRINT_H

#include "report/frame.h"

/* The strings are digests in hexadecimal. None depends on directories, the depth of a recursion, or
 * the insides of system libraries, whose names come and go with their debug packages. */
struct fingerprint {
  char *functions; /* survives a rebuild and moved lines */
  char *outline;   /* the functions that a build without debug information would show */
  bool has_lines;  /* for the frame to blame */
  char *places;    /* tells apart leaks of one build that pass through the same functions */
};

struct fingerprint fingerprint_of(const struct stack *stack);
void fingerprint_clear(struct fingerprint *fingerprint);

#endif
