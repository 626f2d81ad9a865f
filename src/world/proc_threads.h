/* What /proc says about the threads of this process, to any of its tasks.
 *
 * /proc may belong to an outer pid namespace and number the threads differently: a `tid` is for
 * system calls, an `entry` is the name in /proc. */
#ifndef GLEANER_WORLD_PROC_THREADS_H
#define GLEANER_WORLD_PROC_THREADS_H

#include "world/call.h"

/* Whether /proc shows that the caller is the only thread. Needs no descriptor, nor what follows. */
bool proc_caller_is_alone(void);

/* Finds the process in /proc, for the functions below. Called by one of its threads. */
bool proc_locate(void);

/* Whether job control has stopped the thread that last called proc_locate. */
bool proc_locator_is_suspended(void);

/* Counts threads that have exited and are not yet gone, too. 0 on failure. */
size_t proc_thread_count(void);

/* Visits threads until the visitor gives false. It may miss some while others exit. */
typedef bool thread_visitor(int tid, int entry, void *context);
bool proc_each_thread(thread_visitor *visit, void *context);

enum thread_nature {
  THREAD_UNCLEAR,
  THREAD_ORDINARY,
  THREAD_INERT, /* It will never run the program's code: a zombie, or a worker of the kernel. */
};

enum thread_nature proc_thread_nature(int entry);

/* The signals that are pending for that thread alone. */
uint64_t proc_pending_signals(int entry);

/* The call in which the thread is blocked, without `result`. Gives 0, -EAGAIN if it is in none, or
 * another negated error number: -EACCES in a process that has changed its user. */
long proc_blocked_call(int entry, struct call_site *site);

/* The same from the `syscall` file of any thread, of this process or another. */
long proc_read_call(const char *path, struct call_site *site);

#endif
