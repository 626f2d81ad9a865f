/* The colours of text on a terminal. */
#ifndef GLEANER_REPORT_COLOUR_H
#define GLEANER_REPORT_COLOUR_H

#include "report/formats.h"

#define PLAIN "\033[0m"
#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[1;33m"
#define CYAN "\033[36m"

static inline void set_colour(const struct rendering *rendering, const char *colour) {
  if (rendering->colour) g_string_append(rendering->out, colour);
}

#endif
