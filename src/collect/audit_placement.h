/* Where an audit allocates blocks. Reads are seen per page (collect/audit_reads.h), so a block can
 * be watched only if its pages hold nothing but unreachable blocks of its own site group: the sites
 * whose stacks differ only by recursion.
 *
 * A group's blocks are isolated, each on pages of its own, while it has few outstanding ones; later
 * a sample is. The padding that this costs is bounded. A group that accumulates more blocks gets
 * dedicated spans, up to twice the bytes that it has outstanding. */
#ifndef GLEANER_COLLECT_AUDIT_PLACEMENT_H
#define GLEANER_COLLECT_AUDIT_PLACEMENT_H

#include "heap/block.h"
#include "os/cpu.h"

enum audit_placement {
  AUDIT_PLACEMENT_SHARED,    /* As in other modes. */
  AUDIT_PLACEMENT_ISOLATED,  /* From the heap, aligned to a page. */
  AUDIT_PLACEMENT_FIRST,     /* Isolated, and from audit_placement_allocate. */
  AUDIT_PLACEMENT_DEDICATED, /* From audit_placement_allocate. */
};

/* These take no lock, and do nothing for a site that is not registered. */

bool audit_placement_is_registered(uint32_t site);

/* Returns the site that represents the group of `site`. */
uint32_t audit_placement_get_group(uint32_t site);

enum audit_placement audit_placement_choose(uint32_t site, size_t size);

/* Returns whether no other block shares a page with `block`. */
static inline bool audit_placement_is_isolated(struct block block) {
  return block.span->block_size % PAGE_BYTES == 0;
}

/* After the block's note is written, and before it is overwritten or the block is freed. */
void audit_placement_count_allocation(struct block block);
void audit_placement_count_release(struct block block);

/* Returns the bytes of padding that isolation has added to outstanding blocks. */
size_t audit_placement_get_padding(void);

/* The rest needs collector_lock. */

/* Returns true if `site` is the first of its group. Does nothing if there is no memory. */
bool audit_placement_register(uint32_t site);

/* Returns a zeroed block of `size_class` that has no note yet, or NULL if there is no memory or the
 * group has exceeded its limit. */
void *audit_placement_allocate(enum audit_placement placement, uint32_t site, unsigned size_class);

/* Counts a block that has just become unreachable. A group whose blocks often cannot be watched
 * gets more isolated ones. */
void audit_placement_count_unreachable(struct block block, bool is_watched);

/* Where a dedicated span's latest block is on probation, makes the unused slots on its last page
 * BLOCK_ABSENT, so that the page can be watched. Needs the world stopped. */
void audit_placement_close_pages(void);

#endif
