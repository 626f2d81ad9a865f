/* The roots of an audit's collections. They exclude the collector's guesses at derived bases, and
 * dead frames where these are known to be dead: a stale pointer there would keep a hidden block
 * reachable in this run and perhaps not in the next. */
#ifndef GLEANER_COLLECT_AUDIT_ROOTS_H
#define GLEANER_COLLECT_AUDIT_ROOTS_H

#include "collect/pause.h"

/* Both apply to the collections that the calling thread runs, until they are set again. */

/* `site` is the stack from which the thread is allocating, or SITE_UNKNOWN. */
void audit_roots_set_current_site(uint32_t site);

/* `thread` is NULL, or the calling thread as for a leak check, if the process is about to end. */
void audit_roots_set_exiting_thread(const struct stopped_thread *thread);

/* If true, the roots are those of a leak check, which may miss live frames. */
bool audit_roots_is_exiting(void);

/* Overwrites the elements of pause->roots. */
struct root_set audit_roots_select(const struct pause *pause);

#endif
