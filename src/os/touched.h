/* Which pages of private memory the process has written, so that the rest need not be read. */
#ifndef GLEANER_OS_TOUCHED_H
#define GLEANER_OS_TOUCHED_H

#include "base/range.h"

/* Around a pause; holds one descriptor. In between, any task may make the other calls. */
void touched_open(void);
void touched_close(void);

/* Whether the kernel will tell. It does not once a process has changed its user. */
bool touched_is_exact(void);

/* Visits, in order, the parts of a page-aligned range that have pages of their own, in memory or in
 * swap. Only if touched_is_exact. */
void touched_each(struct range range, range_visitor *visit, void *context);

/* Visits the parts that are in memory. Of a file mapping, that is what the page cache holds; pages
 * in swap are missed. Visits all if the kernel cannot be asked. Uses a byte of stack for each page,
 * up to 8 KiB. */
void resident_each(struct range range, range_visitor *visit, void *context);

/* For anonymous memory: the best of these that cannot miss a page, else the whole range. */
void touched_each_for_certain(struct range range, range_visitor *visit, void *context);

bool swap_is_in_use(void);

#endif
