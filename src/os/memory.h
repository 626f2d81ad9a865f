/* Mapping and unmapping pages at addresses of our choice. All ranges are page-aligned. */
#ifndef GLEANER_OS_MEMORY_H
#define GLEANER_OS_MEMORY_H

#include "base/range.h"

enum map_result { MAP_DONE, MAP_OCCUPIED, MAP_NO_MEMORY };

/* Maps zeroed private memory, never over another mapping. */
enum map_result memory_map(struct range range);

/* Puts fresh memory in place of our own, whatever protection or advice that had. */
bool memory_replace(struct range range);

bool memory_unmap(struct range range);

/* Gives the pages back; they read as zero afterwards. Fails on locked memory. */
bool memory_purge(struct range range);

/* Moves the pages of `from` over our own mapping `to`, which is no smaller, and unmaps `from`. On
 * failure `from` is intact but `to` may have been unmapped. */
bool memory_move(struct range from, struct range to);

/* Enables memory_populate_huge. Opens a descriptor for a moment. */
void memory_read_huge_page_policy(void);

/* Faults in one aligned huge page's worth of untouched memory at once, if the system offers huge
 * pages on request. Nothing else gets them, so that a large block used sparsely stays cheap.
 * One call at a time. */
bool memory_populate_huge(uintptr_t start);

/* Whether RLIMIT_AS or RLIMIT_DATA makes address space itself worth giving back. */
bool memory_address_space_is_limited(void);

/* Unpredictable bits for choosing addresses. */
uint64_t memory_random(void);

#endif
