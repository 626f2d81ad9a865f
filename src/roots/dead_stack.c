#include "roots/dead_stack.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "os/cpu.h"
#include "os/fault.h"
#include "world/registers.h"

/* What makecontext puts at the top of a coroutine's stack for it to return to. */
static uintptr_t coroutine_return(void) {
  static uintptr_t address;
  if (address) return address;
  uintptr_t stack[16];
  ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
  makecontext(&context, faults_release /* never run */, 0);
  return address = *(uintptr_t *)signalled_thread(&context).stack_pointer;
}

/* Such a stack has at its top that return address, or a signal's context with the bounds of the
 * alternate stack that it lies on. */
bool is_on_carved_stack(struct range stack, uintptr_t stack_pointer) {
  const uintptr_t telltale = coroutine_return();
  uintptr_t at = align_down(stack_pointer, sizeof at);
  for (uintptr_t end; at + sizeof(stack_t) <= stack.end;) {
    end = min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, stack.end - sizeof(stack_t) + 1);
    if (!fault_probe((const void *)at) || !fault_probe((const char *)end + sizeof(stack_t) - 2))
      return true;
    for (; at < end; at += sizeof at) {
      stack_t seen;
      memcpy(&seen, (const void *)at, sizeof seen);
      struct range alternate = range_of(seen.ss_sp, seen.ss_size);
      if (alternate.start == telltale ||
          (alternate.start >= stack.start && alternate.end <= stack.end &&
           range_contains(alternate, at) && range_contains(alternate, stack_pointer)))
        return true;
    }
  }
  return false;
}
