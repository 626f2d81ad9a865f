#include "os/residence.h"

#include <sys/prctl.h>

#include "os/seccomp.h"
#include "os/task.h"

#define STACK_BYTES (16 * KIB)

static _Atomic enum { ALLOWED, UNTRIED, LETHAL } verdict;

void residence_note_inherited_filter(void) {
  if (SYSCALL_IF_SAFE(prctl, PR_GET_SECCOMP) > 0) verdict = UNTRIED;
}

static void ask(void *stack) {
  uint8_t resident;
  task_isolate_process();
  SYSCALL(mincore, align_down((uintptr_t)stack, PAGE_BYTES), PAGE_BYTES, &resident);
}

void residence_try(void) {
  if (verdict != UNTRIED) return;
  _Alignas(CACHE_LINE_BYTES) char stack[STACK_BYTES] = {0};
  struct task task;
  if (task_start_copy(&task, range_of(stack, sizeof stack), ask, stack))
    verdict = task_reap(&task) ? LETHAL : ALLOWED;
}

bool residence_can_be_asked(void) { return verdict == ALLOWED && !seccomp_is_lethal(SYS_mincore); }
