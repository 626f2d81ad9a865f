/* Detects reads of unreachable blocks. It watches (os/page_watch.h) each run of pages that holds
 * only blocks on probation, all of one site group (collect/audit_placement.h). A correct program
 * cannot touch such a page without a hidden pointer: string functions that read beyond a block stay
 * within its last page.
 *
 * Each collection makes the calls in the order below, with the world stopped. */
#ifndef GLEANER_COLLECT_AUDIT_READS_H
#define GLEANER_COLLECT_AUDIT_READS_H

#include "heap/block.h"

/* Before marking: finds the watches that were accessed, and removes those and the ones whose blocks
 * are no longer all on probation. */
void audit_reads_poll(void);

/* After marking, with no block on probation coloured: runs `check` with the blocks that lie within
 * a watch taken off probation, so that their checksums are not verified. They cannot have changed.
 */
void audit_reads_run_without_watched(void (*check)(void));

/* Once changed blocks are off probation: visits the blocks of each accessed watch in which none has
 * changed. At least one block of each such watch was read. */
void audit_reads_each_read_block(block_visitor *visit);

/* After the sweep: adds watches if `should_add`, and discards the accesses of the collection. */
void audit_reads_resume(bool should_add);

/* These need only collector_lock. */

/* Returns whether all pages of `range`, or any of them, are watched. */
bool audit_reads_covers_all(struct range range);
bool audit_reads_covers_any(struct range range);

/* Returns what the watches add to a collection, as the bytes that marking scans in that time. */
size_t audit_reads_estimate_work(void);

/* Returns NULL, or the first reason why reads may have been missed in this process. */
const char *audit_reads_get_failure(void);

void audit_reads_clear_failure(void);

#endif
