/* System calls made without libc: they leave errno alone, are no cancellation points, cannot be
 * interposed, and work in tasks that have no thread-local storage of their own. */
#ifndef GLEANER_OS_SYSCALL_H
#define GLEANER_OS_SYSCALL_H

#include <sys/syscall.h>

#include "os/cpu.h"

/* SYSCALL(close, fd) gives the result, or the negated error number. */
#define SYSCALL(name, ...) SYSCALL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                              \
  cpu_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#endif
