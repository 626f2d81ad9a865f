/* Short-lived helpers made with a bare clone, of which libc knows nothing.
 *
 * A task has no thread-local storage of its own (it sees its creator's), so it must not touch errno
 * or call anything in libc beyond the string functions. It inherits its creator's signal mask,
 * which must block all that the program handles. */
#ifndef GLEANER_OS_TASK_H
#define GLEANER_OS_TASK_H

#include <stdatomic.h>

#include "base/range.h"

/* Stays in place from a successful start until the join or reap. */
struct task {
  int id;
  /* TASK_STARTED at first. When the task ends, however it does, the kernel stores TASK_ENDED and
   * wakes one waiter. In between, the task and its creator may keep any other value here. */
  _Atomic uint32_t state;
};

enum { TASK_ENDED, TASK_STARTED };

/* Starts a thread that shares descriptors and handlers. False if clone fails or is forbidden. */
bool task_start_thread(struct task *task, struct range stack, void (*run)(void *), void *argument);

/* Returns once the thread has left the thread group, so that unshare and setns work at once. */
void task_join(struct task *task);

/* Runs `run` to its end in a thread with a descriptor table of its own and 256 KiB of stack. What
 * it opens is not in the program's way, and what it closes drops none of the program's POSIX locks.
 * The table is empty (before Linux 5.9, only its first 64 places are). There, /proc/thread-self is
 * the helper. False, with nothing run, if no thread could be made or another such call is under
 * way. */
bool task_run_with_private_files(void (*run)(void *), void *argument);

/* Starts a child process that shares memory and descriptors, and that neither SIGCHLD, a plain wait
 * nor a debugger reveals. False if clone fails or is forbidden, or if the child would land in
 * another pid namespace, whose life would end with it. */
bool task_start_process(struct task *task, struct range stack, void (*run)(void *), void *argument);

/* The same, but the child has a copy of the memory, and `state` says nothing. */
bool task_start_copy(struct task *task, struct range stack, void (*run)(void *), void *argument);

/* For such a child to call first: it will die with its creator, dump no core, and have an empty
 * descriptor table of its own. False if the table is still shared. */
bool task_isolate_process(void);

/* Waits for the child's end and removes it. Gives the signal that killed it, or 0. */
int task_reap(struct task *task);

/* Changes `state` from `from` to `to` and wakes the other side. False if it was not `from`. */
bool task_change_state(struct task *task, uint32_t from, uint32_t to);

/* Waits while `state` is `from`, for about `timeout_ns` at most, and gives its value. */
uint32_t task_await_change(struct task *task, uint32_t from, uint64_t timeout_ns);

#endif
