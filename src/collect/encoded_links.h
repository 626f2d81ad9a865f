/* Recognises unreachable blocks that are linked to each other by encoded pointers, as in an XOR
 * list. Their handles are not in live memory, so counting words cannot find them.
 *
 * A link usually leads to the block that the same site allocated just before or after, which is a
 * neighbour by address. So a field is a link if one key relates it to a neighbour's address in most
 * of a sample of blocks. */
#ifndef GLEANER_COLLECT_ENCODED_LINKS_H
#define GLEANER_COLLECT_ENCODED_LINKS_H

#include "heap/site_tags.h"

/* Returns whether the `unreachable_count` white blocks of `site` seem to be linked so. Runs between
 * the two marking phases, and requires what marking does. */
bool encoded_links_detect(site_id site, size_t unreachable_count);

#endif
