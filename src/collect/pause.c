#include "collect/pause.h"

#include <pthread.h>

#include "base/check.h"
#include "collect/read_probes.h"
#include "heap/heap.h"
#include "mark/mark.h"
#include "os/crew.h"
#include "os/fault.h"
#include "os/file_limit.h"
#include "os/process.h"
#include "os/region.h"
#include "os/residence.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "os/stack.h"
#include "os/touched.h"
#include "roots/roots.h"

#define STACK_BYTES (512 * KIB)

struct lock collector_lock;

const char pause_in_vfork_child[] = "a child of vfork cannot stop its parent's threads";
static const char no_memory[] = "there was no memory for the collector itself";
static const char forbidden[] = "the program's seccomp filter forbids calls that a pause needs";

static struct region stack = {.limit = STACK_BYTES};
static struct range callers_registers;

struct errand {
  void (*run)(void *);
  void *context;
};

static void run_errand(void *context, struct range saved) {
  const struct errand *errand = context;
  callers_registers = saved;
  residence_try();
  errand->run(errand->context);
  callers_registers = (struct range){0, 0};
}

bool pause_is_forbidden(void) {
  return SECCOMP_ANY_LETHAL(SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_rt_sigreturn, SYS_getpid,
                            SYS_gettid, SYS_clock_gettime, SYS_openat, SYS_read, SYS_pread64,
                            SYS_close, SYS_getdents64, SYS_readlinkat, SYS_newfstatat, SYS_ioctl,
                            SYS_fcntl, SYS_mincore, SYS_sysinfo, SYS_sched_getaffinity,
                            SYS_nanosleep);
}

const char *pause_run_aside(void (*run)(void *), void *context) {
  CHECK(lock_is_held(&collector_lock));
  if (pause_is_forbidden()) return forbidden;
  if (!process_owns_its_memory()) return pause_in_vfork_child;
  if (!region_reserve(&stack, STACK_BYTES) || !mark_prepare()) return no_memory;
  uint64_t mask = signals_block_unless_ignored();
  stack_switch_and_call(&(struct errand){run, context}, run_errand,
                        (uintptr_t)stack.base + STACK_BYTES);
  signals_set_mask(mask);
  return NULL;
}

static const char *work_while_stopped(struct pause *pause, pause_work *work, void *context,
                                      bool includes_derived) {
  if (!faults_catch()) return forbidden;
  file_limit_raise();
  read_probes_disarm();
  touched_open();
  pause->roots = roots_gather(&pause->world, &pause->self, includes_derived);
  work(pause, context);
  crew_dismiss();
  roots_release();
  touched_close();
  file_limit_restore();
  faults_release();
  return NULL;
}

const char *pause_world(pause_work *work, void *context, bool includes_derived) {
  struct pause pause = {.self = {.tid = (int)SYSCALL(gettid),
                                 .stack_pointer = callers_registers.start,
                                 .thread_pointer = (uintptr_t)pthread_self(),
                                 .registers = callers_registers}};
  heap_lock();
  const char *failure = world_stop(&pause.world);
  if (failure) {
    heap_unlock();
    return failure;
  }
  failure = work_while_stopped(&pause, work, context, includes_derived);
  heap_unlock();
  world_resume();
  return failure;
}
