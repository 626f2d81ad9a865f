/* Whether mincore may be called. systemd's usual filter, @system-service, kills a process for it,
 * while those of containers allow it; and an inherited filter cannot be read. */
#ifndef GLEANER_OS_RESIDENCE_H
#define GLEANER_OS_RESIDENCE_H

#include <stdbool.h>

/* Before the program runs, so that any filter is an inherited one. */
void residence_note_inherited_filter(void);

/* Under such a filter, has a copy of the process try the call, once. Needs the program's signals
 * blocked; one call at a time. */
void residence_try(void);

bool residence_can_be_asked(void);

#endif
