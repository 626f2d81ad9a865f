/* The x86-64 side of os/seccomp.c. */
#ifndef GLEANER_OS_SECCOMP_X86_64_H
#define GLEANER_OS_SECCOMP_X86_64_H

#include <linux/audit.h>

/* What a filter finds in seccomp_data.arch. */
#define SECCOMP_OWN_ARCH AUDIT_ARCH_X86_64

/* Native system calls are numbered below this. */
#define SYSCALL_NUMBER_LIMIT 512

#endif
