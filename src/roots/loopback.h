/* TCP connections within this machine, which some programs use in place of a socket pair. */
#ifndef GLEANER_ROOTS_LOOPBACK_H
#define GLEANER_ROOTS_LOOPBACK_H

#include "base/bits.h"

/* Whether an IP socket is such a connection. If so, it counts towards the answer below. */
bool loopback_note(int descriptor);

/* Whether one has bytes, which cannot be read, still to send to another. Forgets them all. */
bool loopback_has_unsent_bytes(void);

#endif
