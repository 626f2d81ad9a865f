/* The heap's budget, within what the system has room for. All calls need collector_lock. */
#ifndef GLEANER_COLLECT_ROOM_H
#define GLEANER_COLLECT_ROOM_H

#include "base/bits.h"

/* The heap may grow to this before the system is first asked, so that a tiny process never asks. */
#define ROOM_UNASKED_BYTES (2 * MIB)

/* Reads the system's limits, unless that was done a moment ago. From within pause_run_aside. */
void room_survey(void);

/* Lets the heap grow by `growth`, or by less if room is short, and gives the amount. */
size_t room_allow_growth(size_t growth);

/* Returns how much more the heap can have in use; about SIZE_MAX if there is no limit. */
size_t room_get_headroom(void);

/* Whether a second copy of the heap would fit. */
bool room_fits_copy(void);

void room_allow_anything(void);

#endif
