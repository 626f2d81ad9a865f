/* Failures travel as GErrors whose message is fit to follow "gleaner: ". Nobody acts on a code. */
#ifndef GLEANER_REPORT_ERROR_H
#define GLEANER_REPORT_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* Sets the error from a printf format, and is false. */
#define FAIL(error, ...)                                                                           \
  (g_set_error((error), g_quark_from_static_string("gleaner"), 0, __VA_ARGS__), false)

#endif
