/* Watches a sample of retained blocks for reads between two pauses, with os/access_probe.h. Only
 * pages that hold nothing but such blocks can be watched. Requires collector_lock. */
#ifndef GLEANER_COLLECT_READ_PROBES_H
#define GLEANER_COLLECT_READ_PROBES_H

#include "base/bits.h"

/* Sets the probe targets of the site table, among the white blocks of the sites that could be
 * confirmed next. Runs at the end of a census. */
void read_probes_select(void);

/* Returns whether read_probes_arm has anything to watch. */
bool read_probes_have_targets(void);

/* Starts watching, and consumes the targets. Call it with the world stopped, once the collector has
 * read its last block. */
void read_probes_arm(void);

/* Stops watching, and records accesses in the site table. Call it with the world stopped and the
 * heap locked, before any block is read. */
void read_probes_disarm(void);

#endif
