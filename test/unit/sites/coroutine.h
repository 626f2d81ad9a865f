/* Stacks with inaccessible pages around them, and code that unwind tables describe wrongly. */
#ifndef GLEANER_TEST_COROUTINE_H
#define GLEANER_TEST_COROUTINE_H

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "os/cpu.h"

/* Returns `size` bytes, a multiple of the page size, between inaccessible pages. */
static inline char *map_guarded_pages(size_t size) {
  char *pages = mmap(NULL, size + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cr_assert_eq(mprotect(pages + PAGE_BYTES, size, PROT_READ | PROT_WRITE), 0);
  return pages + PAGE_BYTES;
}

/* AddressSanitizer enlarges every frame. */
#ifdef __SANITIZE_ADDRESS__
#define EXTRA_STACK_BYTES (32 * KIB)
#else
#define EXTRA_STACK_BYTES 0
#endif

/* Runs `entry` on the `size` + EXTRA_STACK_BYTES bytes at `start`. */
static inline void run_coroutine(void (*entry)(void), void *start, size_t size) {
  static ucontext_t outside;
  static ucontext_t inside;
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = start, .ss_size = size + EXTRA_STACK_BYTES};
  inside.uc_link = &outside;
  makecontext(&inside, entry, 0);
  swapcontext(&outside, &inside);
}

/* Runs `entry` with `size` bytes of stack, at most a page, between inaccessible pages. */
static inline void run_on_stack(void (*entry)(void), size_t size) {
  run_coroutine(entry, map_guarded_pages(PAGE_BYTES + EXTRA_STACK_BYTES), size);
}

/* Calls `callee` from a frame whose table claims a size of 2 KiB. */
void lying_frame(void (*callee)(void));

#endif
