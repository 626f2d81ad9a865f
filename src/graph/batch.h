/* Records that are built up in memory, to be sent in one piece. There is one batch, and its users
 * take turns. */
#ifndef GLEANER_GRAPH_BATCH_H
#define GLEANER_GRAPH_BATCH_H

#include "base/range.h"
#include "graph/records.h"
#include "sites/sites.h"

/* Empties it. Modules and sites are described afresh after this. */
void batch_clear(void);

/* Empties it of records that have been sent. What they described stays described. */
void batch_drop_records(void);

void batch_add(enum record_type type, const void *fixed, size_t size);
void batch_add_with_string(enum record_type type, const void *fixed, size_t size, const char *tail);
void batch_add_module(uint32_t id, const struct module *module);

/* Describes a site and its modules, unless the batch has done so. */
void batch_add_site(uint32_t site);

/* Describes `site` by its frames, in a heap without notes too, and even if the batch has done so.
 */
void batch_add_stack(uint32_t site);

/* The records, or an empty range if memory ran out for any. */
struct range batch_records(void);

/* The frames of a site that reports show: all but Gleaner's own. */
size_t shown_frames(uint32_t site, struct site_frame frames[SITE_MAX_FRAMES]);

#endif
