/* When to collect, and whether the result may be acted on. Callers hold no lock of Gleaner's. */
#ifndef GLEANER_COLLECT_COLLECTOR_H
#define GLEANER_COLLECT_COLLECTOR_H

#include "base/options.h"
#include "collect/confirmation.h"
#include "gleaner.h"
#include "heap/block.h"

void collector_start(const struct options *options);

/* The heap has said that its budget is spent, for a request of this size. */
void collector_on_budget_spent(size_t request);

/* For the option `every`: a whole collection, in the manner that `pause` asks for. */
void collector_on_interval(void);

/* A whole collection, at once, in which sites need no confirmation. False if none could run. */
bool collector_collect(void);

/* A whole collection, at once, because there is no memory for `request` bytes. */
void collector_on_no_memory(size_t request);

void collector_disable(void);
void collector_enable(void);

/* The program is about to free or reallocate (`use`) a block that a collection found unreachable.
 * Vetoes its site, or stops all reclaiming if the block was condemned without its site's
 * confirmation. Gives back what has been reclaimed and not yet reused. */
void collector_on_hidden_pointer(enum site_status use, struct block block);

struct gleaner_stats collector_stats(void);
struct gleaner_stats collector_stats_while_locked(void); /* Needs collector_lock. */

/* NULL, or why the last collection was abandoned. Needs collector_lock. */
const char *collector_last_failure(void);

/* Before exec and exit, so that no helper process is left behind. Safe in a signal handler and in
 * a vfork child. */
void collector_leave_nothing_behind(void);

/* Takes and releases collector_lock and the heap's locks. */
void collector_before_fork(void);
void collector_after_fork(bool in_child);

#endif
