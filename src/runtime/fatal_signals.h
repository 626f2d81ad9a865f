/* A last check when SIGTERM or SIGINT is about to kill the process.
 *
 * Wherever the program has the default action, a handler of ours stands in for it. The functions
 * that set actions hide that, through the two calls below. */
#ifndef GLEANER_RUNTIME_FATAL_SIGNALS_H
#define GLEANER_RUNTIME_FATAL_SIGNALS_H

#include <signal.h>

/* `before_death` is called in the handler, with every signal blocked. */
typedef void last_wish(int number, const ucontext_t *interrupted);
void fatal_signals_start(last_wish *before_death);

/* Turns an action that libc has just reported into the one that the program believes it set. */
void fatal_signals_disguise(int number, struct sigaction *action);

/* After the program has set an action, and after disguising the old one. */
void fatal_signals_adopt(int number);

#endif
