/* Messages that wait in POSIX and System V queues. */
#ifndef GLEANER_ROOTS_MESSAGE_QUEUES_H
#define GLEANER_ROOTS_MESSAGE_QUEUES_H

#include <sys/stat.h>

/* For any regular file. A POSIX queue cannot be read without emptying it, so this raises a doubt.
 */
void message_queues_examine_file(int descriptor, const struct stat *status);

/* Call before the program sends to a System V queue: no descriptor shows which ones it uses.
 * Async-signal-safe. */
void message_queues_note(int queue);

/* Copies what waits in those. */
void message_queues_add_roots(void);

#endif
