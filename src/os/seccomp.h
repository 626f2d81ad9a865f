/* Which system calls the program's own seccomp filters would punish. A filter that was inherited
 * across exec cannot be read, and is not known here. */
#ifndef GLEANER_OS_SECCOMP_H
#define GLEANER_OS_SECCOMP_H

#include <errno.h>

#include "os/syscall.h"

struct sock_fprog;

/* Takes account of a filter, for good and for all threads. Call it before the filter is installed,
 * and not for the probes that pass the kernel no filter: NULL here means strict mode. Makes no
 * system call, and uses 4 KiB of stack. */
void seccomp_note_filter(const struct sock_fprog *filter);

/* Whether the call, with some arguments, may kill, raise SIGSYS, wait for a supervisor or feign
 * success. A call that merely fails is not lethal. */
bool seccomp_is_lethal(long syscall_number);

/* Like SYSCALL, but gives -EPERM in place of making a lethal call. */
#define SYSCALL_IF_SAFE(name, ...)                                                                 \
  (seccomp_is_lethal(SYS_##name) ? -EPERM : SYSCALL(name, __VA_ARGS__))

/* SECCOMP_ANY_LETHAL(SYS_clone, SYS_exit) */
#define SECCOMP_ANY_LETHAL(...)                                                                    \
  seccomp_any_lethal((const short[]){__VA_ARGS__}, COUNT_OF(((const short[]){__VA_ARGS__})))
bool seccomp_any_lethal(const short *syscall_numbers, size_t count);

#endif
