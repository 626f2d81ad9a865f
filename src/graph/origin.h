/* What a report groups a block by: its site, or in a heap without notes, its size class, in the
 * shape of a site. batch_add_site describes either. */
#ifndef GLEANER_GRAPH_ORIGIN_H
#define GLEANER_GRAPH_ORIGIN_H

#include "heap/block.h"
#include "sites/sites.h"

static inline uint32_t origin_of_class(unsigned size_class) {
  return (size_class + 1) << SITE_ALLOCATOR_BITS;
}

static inline uint32_t block_origin(struct block block) {
  return block.span->notes ? block_site(block) : origin_of_class(block.span->size_class);
}

/* A request that falls into the class for which `origin` stands, or 0 if it is a site. */
static inline uint32_t origin_typical_size(uint32_t origin) {
  if (spans_have_notes() || origin == SITE_UNKNOWN) return 0;
  unsigned size_class = (origin >> SITE_ALLOCATOR_BITS) - 1;
  return (uint32_t)(size_class == LARGE_CLASS ? CLASS_REQUEST_LIMIT
                                              : class_block_size(size_class) - SPARE_BYTES);
}

#endif
