/* Reads the contents of blocks without faulting and without touching untouched pages. Requires the
 * world stopped, faults caught (os/fault.h) and os/touched.h open. */
#ifndef GLEANER_HEAP_CONTENTS_H
#define GLEANER_HEAP_CONTENTS_H

#include "heap/span.h"
#include "os/cpu.h"

/* Returns whether every block of `span` can be read directly. A block that spans a whole page may
 * have a guard there. */
static inline bool contents_are_plain(const struct span *span) {
  return span->block_size < PAGE_BYTES && !span->is_irregular;
}

/* Calls `visit` for the part of `range` in each readable page. */
void contents_visit_readable_pages(struct range range, range_visitor *visit, void *context);

/* The same for `blocks`, which are whole blocks of `span`. It may skip pages that are all zero. */
void contents_visit_pages(const struct span *span, struct range blocks, range_visitor *visit,
                          void *context);

#endif
