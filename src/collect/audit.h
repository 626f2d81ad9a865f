/* The audit's results. Its collections put unreachable blocks on probation permanently
 * (SWEEP_WATCH), even if a pointer to them reappears, and any later use of one is a finding. Under
 * the command, findings are sent as they come, so that those of a killed process are not lost. */
#ifndef GLEANER_COLLECT_AUDIT_H
#define GLEANER_COLLECT_AUDIT_H

#include "collect/pause.h"
#include "graph/records.h"
#include "heap/block.h"

/* Counts an allocation, and returns whether it is time to collect. `max_interval` is 0, or the most
 * bytes to allocate between collections. Takes no lock. */
bool audit_note_allocation(size_t size, size_t max_interval);

/* The rest needs collector_lock. */

/* Prepares for allocations from `site` (collect/audit_placement.h). */
void audit_register_site(uint32_t site);

/* Before marking, and before anything else reads unreachable blocks. Returns the roots to mark
 * from, which exclude the collector's guesses. */
struct root_set audit_prepare_marking(const struct pause *pause);

/* Between marking and sweeping. `scanned` is the work that marking was. */
void audit_examine(size_t scanned);

/* After the sweep, with the world still stopped. */
void audit_finish_collection(void);

/* The program frees, reallocates or discards a block that was judged dead. */
void audit_note_use(struct block block, enum record_audit_kind kind);

/* Fills the batch (graph/batch.h) with the totals, and the rows that it never held before. */
void audit_fill_batch(void);

uint64_t audit_collections(void);
bool audit_has_findings(void);
bool audit_has_unreachable_blocks(void);

/* Returns NULL, or why reads may have been missed, worded as for RECORD_UNCHECKED. */
const char *audit_get_read_failure(void);

void audit_begin_in_child(void);

#endif
