#include "os/task.h"

#include <errno.h>
#include <limits.h>
#include <linux/close_range.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/region.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "os/task_x86_64.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
#define PRIVATE_STACK_BYTES (256 * KIB)

enum {
  /* A thread's last steps in the kernel take as long as a few dozen cheap system calls. */
  POLLS_BEFORE_SLEEP = 100,
  POLL_INTERVAL_NS = 20000,
  /* A debugger that does not reap the thread is not waited for beyond about a second. */
  MOST_POLLS = 15000,
  DESCRIPTORS_TO_CLEAR = 64,
};

static bool start(struct task *task, unsigned long flags, struct range stack, void (*run)(void *),
                  void *argument) {
  if (SECCOMP_ANY_LETHAL(SYS_clone, SYS_exit, SYS_futex, SYS_wait4, SYS_getpid, SYS_tgkill,
                         SYS_clock_nanosleep))
    return false;
  task->state = TASK_STARTED;
  long id = task_clone(flags | CLONE_CHILD_CLEARTID, stack.end, run, &task->state, argument);
  task->id = (int)id;
  return id > 0;
}

/* These use shared futexes, since that is the kind that the kernel wakes when a task ends. */
bool task_change_state(struct task *task, uint32_t from, uint32_t to) {
  if (!atomic_compare_exchange_strong(&task->state, &from, to)) return false;
  SYSCALL(futex, &task->state, FUTEX_WAKE, 1);
  return true;
}

uint32_t task_await_change(struct task *task, uint32_t from, uint64_t timeout_ns) {
  for (int spin = 0; spin < SPINS_BEFORE_SLEEP && task->state == from; spin++) cpu_relax();
  struct timespec timeout = timespec_of(timeout_ns);
  while (task->state == from &&
         SYSCALL(futex, &task->state, FUTEX_WAIT, from, &timeout) != -ETIMEDOUT)
    continue;
  return task->state;
}

bool task_start_thread(struct task *task, struct range stack, void (*run)(void *), void *argument) {
  return start(task, THREAD_FLAGS | CLONE_FILES, stack, run, argument);
}

void task_join(struct task *task) {
  for (uint32_t state = task->state; state != TASK_ENDED;)
    state = task_await_change(task, state, NS_PER_SECOND);
  long process = SYSCALL(getpid);
  for (int poll = 0; poll < MOST_POLLS && SYSCALL(tgkill, process, task->id, 0) == 0; poll++) {
    if (poll >= POLLS_BEFORE_SLEEP)
      SYSCALL(clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = POLL_INTERVAL_NS});
  }
  /* The kernel drops the thread's id a moment before its share of the signal handlers, all under
   * tasklist_lock. This wait, which finds nothing, has to take that lock. */
  SYSCALL(wait4, process, NULL, WNOHANG);
}

/* Far cheaper than having clone copy a large table. */
static bool leave_shared_files(void) {
  return SYSCALL_IF_SAFE(close_range, 0, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0;
}

struct private_job {
  void (*run)(void *);
  void *argument;
  bool table_is_a_copy;
  bool done;
};

static void run_private_job(void *argument) {
  struct private_job *job = argument;
  signals_set_mask(ALL_SIGNALS);
  if (job->table_is_a_copy) {
    for (int descriptor = 0; descriptor < DESCRIPTORS_TO_CLEAR; descriptor++)
      SYSCALL(close, descriptor);
  } else if (!leave_shared_files()) {
    return;
  }
  job->run(job->argument);
  job->done = true;
}

static bool run_on_private_stack(void (*run)(void *), void *argument) {
  static struct region stack = {.limit = PRIVATE_STACK_BYTES};
  static bool must_copy_table;
  if (!region_reserve(&stack, PRIVATE_STACK_BYTES)) return false;
  for (;; must_copy_table = true) {
    struct private_job job = {run, argument, .table_is_a_copy = must_copy_table};
    struct task task;
    if (!start(&task, THREAD_FLAGS | (must_copy_table ? 0 : CLONE_FILES),
               range_of(stack.base, PRIVATE_STACK_BYTES), run_private_job, &job))
      return false;
    task_join(&task);
    if (job.done || must_copy_table) return job.done;
  }
}

bool task_run_with_private_files(void (*run)(void *), void *argument) {
  /* The process whose thread has the stack. A child of fork takes it over. */
  static _Atomic long user;
  long process = SYSCALL_IF_SAFE(getpid, 0);
  if (process < 0 || atomic_exchange(&user, process) == process) return false;
  bool has_run = run_on_private_stack(run, argument);
  user = 0;
  return has_run;
}

static bool children_share_pid_namespace(void) {
  char own[sizeof "pid:[18446744073709551615]"] = "";
  char childrens[sizeof own] = "";
  if (seccomp_is_lethal(SYS_readlinkat)) return false;
  file_read_link(AT_FDCWD, "/proc/thread-self/ns/pid", own, sizeof own);
  file_read_link(AT_FDCWD, "/proc/thread-self/ns/pid_for_children", childrens, sizeof childrens);
  return memcmp(own, childrens, sizeof own) == 0;
}

static bool start_process(struct task *task, unsigned long flags, struct range stack,
                          void (*run)(void *), void *argument) {
  return !SECCOMP_ANY_LETHAL(SYS_prctl, SYS_prlimit64) && children_share_pid_namespace() &&
         start(task, flags | CLONE_FILES | CLONE_UNTRACED, stack, run, argument);
}

bool task_start_process(struct task *task, struct range stack, void (*run)(void *),
                        void *argument) {
  return start_process(task, CLONE_VM, stack, run, argument);
}

bool task_start_copy(struct task *task, struct range stack, void (*run)(void *), void *argument) {
  return start_process(task, 0, stack, run, argument);
}

bool task_isolate_process(void) {
  SYSCALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
  /* A limit of 1, unlike 0, also stops a dump that would be piped to a crash collector. */
  SYSCALL(prlimit64, 0, RLIMIT_CORE, (&(struct rlimit){1, 1}), NULL);
  return leave_shared_files() || SYSCALL_IF_SAFE(unshare, CLONE_FILES) == 0;
}

int task_reap(struct task *task) {
  int status = 0;
  while (SYSCALL(wait4, task->id, &status, __WCLONE) == -EINTR) continue;
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
