/* A thread that returns from one of the program's handlers into a call that has failed with EINTR
 * looks exactly as if the stop signal had interrupted that call. Repeating it would swallow the
 * interruption, and sigsuspend would sleep for ever. So where threads are stopped by a signal, the
 * program's handlers return through this code instead of libc's. It marks the result as final. */
#ifndef GLEANER_WORLD_RESTORER_H
#define GLEANER_WORLD_RESTORER_H

#include "base/bits.h"

INTERNAL void finalising_restorer(void);

#endif
