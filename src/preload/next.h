/* The functions of libc that Gleaner stands in front of. Each is looked up when it is first needed,
 * which may be in a signal handler or a vfork child. */
#ifndef GLEANER_PRELOAD_NEXT_H
#define GLEANER_PRELOAD_NEXT_H

/* clang-format off */
#define EACH_NEXT(X) \
  X(mprotect) X(pkey_mprotect) X(madvise) X(sigaltstack) X(prctl) X(syscall) X(dlopen) \
  X(mremap) X(msgsnd) X(sigqueue) X(pthread_sigqueue) \
  X(clone) X(sigwait) X(sigwaitinfo) X(sigtimedwait) X(signalfd) \
  X(__libc_start_main) X(exit) X(quick_exit) X(_exit) X(daemon) X(pthread_create) X(pthread_join) \
  X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(system) X(popen) \
  X(kill) X(killpg) X(sigaction) X(signal) X(sysv_signal) X(sigset) \
  X(pthread_detach) X(thrd_create) X(pause)
/* clang-format on */

#define NEXT_ENUMERATOR(name) NEXT_##name,
enum next_function { EACH_NEXT(NEXT_ENUMERATOR) NEXT_COUNT };

void *next_function(enum next_function which);

#define NEXT(name) ((__typeof__(name) *)next_function(NEXT_##name))

#endif
