/* The life of a process in the modes leaks and audit: its start, its forks, and the verdict however
 * it ends. In collect mode all but watch_check_now do nothing.
 *
 * A `live_stack` is the lowest address of the calling thread's stack that the program still uses,
 * with the registers that it holds pushed there (os/entry.h), or NULL if it has finished. */
#ifndef GLEANER_RUNTIME_WATCH_H
#define GLEANER_RUNTIME_WATCH_H

#include "runtime/start.h"

static inline bool watch_is_on(void) { return runtime_options.mode != MODE_COLLECT; }
static inline bool watch_checks_leaks(void) { return runtime_options.mode == MODE_LEAKS; }

/* As the last part of the library's start, if watch_is_on. */
void watch_start(void);
void watch_before_main(void);

/* Outside collector_lock, and inside the lock of sites/, whose holder may be ending the process. */
void watch_before_fork(void);
void watch_after_fork(bool in_child);

/* exit or quick_exit is about to run its handlers, of which ours is the last. */
void watch_note_exit(int status, const void *live_stack);

/* The process is about to end. Gives the status to end with. */
int watch_end(int status, const void *live_stack);

void watch_before_daemon(const void *live_stack);

/* Collect mode puts off what a check needs until there is one. Needs collector_lock. */
void watch_prepare_for_check(void);

/* NULL, or why no check of this process would mean anything. */
const char *watch_obstacle(void);

/* gleaner_check_leaks. */
int watch_check_now(const void *live_stack);

#endif
