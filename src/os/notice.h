/* One-line messages from inside the program. They never land in the program's own data, raise no
 * signal, and leave errno alone. */
#ifndef GLEANER_OS_NOTICE_H
#define GLEANER_OS_NOTICE_H

#include "base/text.h"

/* A longer notice is cut short. */
enum { NOTICE_BYTES = 1024 };

/* `log` is the option, and stays valid: "", "syslog", or an absolute path. Remembers what
 * descriptor 2 is now. */
void notices_start(const char *log);

/* Whether `descriptor` is the file that descriptor 2 was then. */
bool notices_can_use(int descriptor);

__attribute__((format(printf, 1, 2), cold)) void notice(const char *format, ...);

#endif
