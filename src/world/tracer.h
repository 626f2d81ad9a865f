/* Stopping threads with ptrace, which needs nothing of them and disturbs the fewest calls.
 *
 * A process cannot trace itself, so each stop has a tracer of its own: a child that shares our
 * memory. One that stayed would keep privileges that the program drops, and hinder setns. */
#ifndef GLEANER_WORLD_TRACER_H
#define GLEANER_WORLD_TRACER_H

#include "base/bits.h"

/* As world_stop, leaving what it learns in findings.h. Needs proc_locate. */
const char *tracer_stop(void);
void tracer_resume(void);

#endif
