/* A table from address ranges to what lies there. libdw's own lookups walk a list each time, and
 * miss units that .debug_aranges leaves out, as clang's are. */
#ifndef GLEANER_REPORT_SPANS_H
#define GLEANER_REPORT_SPANS_H

#include <glib.h>
#include <stdint.h>

/* The first member of each element of such a table, which is a GArray. */
struct address_span {
  uint64_t start;
  uint64_t end;
};

/* Stable, and needed before any search. */
void spans_sort(GArray *table);

/* The last element that starts at or before `address`, if it also holds it; else NULL. */
void *spans_find(GArray *table, uint64_t address);

#endif
