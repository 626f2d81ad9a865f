/* Helper threads that share the work of one pause, and end with it.
 *
 * The collecting thread is member 0, and alone makes these calls, with every signal blocked.
 * Helpers are tasks (os/task.h). One that is late misses the job, so a job must get done whoever
 * takes part. */
#ifndef GLEANER_OS_CREW_H
#define GLEANER_OS_CREW_H

#include "base/bits.h"

enum { CREW_LIMIT = 64 };

/* Starts one more helper, which joins the job in hand if there is one. False if it cannot. */
bool crew_grow(void);

/* With member 0. */
unsigned crew_size(void);

/* Returns when every member that took part has finished. */
typedef void crew_job(unsigned member, void *context);
void crew_run(crew_job *job, void *context);

/* Waits for the helpers to end. */
void crew_dismiss(void);

/* One step of waiting for another member; `spins` starts at 0. Any member may call it. */
void crew_wait(unsigned *spins);

#endif
