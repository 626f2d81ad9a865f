#include "os/crew.h"

#include <time.h>

#include "os/region.h"
#include "os/syscall.h"
#include "os/task.h"

#define STACK_BYTES (64 * KIB)

/* A member with nothing to do spins for about 100 microseconds, then naps. */
enum { IDLE_SPINS = 4000, NAP_NS = 50000 };

struct helper {
  _Alignas(CACHE_LINE_BYTES) char stack[STACK_BYTES];
  struct task task;
};

static struct region helpers = {.limit = CREW_LIMIT * sizeof(struct helper)};
static unsigned helper_count;

static struct {
  _Alignas(CACHE_LINE_BYTES) _Atomic size_t open_job; /* Its number, or 0. */
  _Atomic unsigned working;
  _Atomic bool is_dismissed;
  crew_job *job;
  void *context;
} board;

static struct helper *helper_number(size_t index) { return (struct helper *)helpers.base + index; }

void crew_wait(unsigned *spins) {
  if (++*spins < IDLE_SPINS)
    cpu_relax();
  else
    SYSCALL(nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
}

static void help(void *member) {
  size_t done = 0;
  for (unsigned spins = 0; !board.is_dismissed; crew_wait(&spins)) {
    size_t number = board.open_job;
    if (!number || number == done) continue;
    board.working++;
    if (board.open_job == number) board.job((unsigned)(uintptr_t)member, board.context);
    board.working--;
    done = number;
    spins = 0;
  }
}

bool crew_grow(void) {
  if (crew_size() == CREW_LIMIT || !region_reserve(&helpers, crew_size() * sizeof(struct helper)))
    return false;
  struct helper *helper = helper_number(helper_count);
  if (!task_start_thread(&helper->task, range_of(helper->stack, STACK_BYTES), help,
                         (void *)(uintptr_t)crew_size()))
    return false;
  helper_count++;
  return true;
}

unsigned crew_size(void) { return helper_count + 1; }

void crew_run(crew_job *job, void *context) {
  static size_t jobs;
  board.job = job;
  board.context = context;
  board.open_job = ++jobs;
  job(0, context);
  board.open_job = 0;
  for (unsigned spins = 0; board.working;) crew_wait(&spins);
}

void crew_dismiss(void) {
  board.is_dismissed = true;
  while (helper_count) task_join(&helper_number(--helper_count)->task);
  board.is_dismissed = false;
}
