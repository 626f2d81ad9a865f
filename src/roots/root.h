/* A root is memory outside the heap that may hold pointers into it. */
#ifndef GLEANER_ROOTS_ROOT_H
#define GLEANER_ROOTS_ROOT_H

#include "base/range.h"

enum root_kind {
  ROOT_REGISTERS,
  ROOT_ANONYMOUS, /* Stacks, thread-local storage, .bss, the break and the program's own arenas. */
  ROOT_FILE,      /* Written pages of a private file mapping, such as .data. */
  ROOT_SHARED,
  ROOT_KERNEL,  /* A copy of values that the kernel holds for the process. */
  ROOT_SHIFTED, /* Addresses that a base and an index on some stack add up to. */
};

/* Reading it may fault. */
struct root {
  struct range range;
  enum root_kind kind;
  /* Or on the stack of a thread that has exited; and so most likely left over from calls that have
   * returned. */
  bool is_below_stack_pointer;
};

/* The collector counts such a root, but it is more often stale or accidental than not. */
static inline bool root_is_ambiguous(const struct root *root) {
  return root->is_below_stack_pointer || root->kind == ROOT_SHIFTED;
}

struct root_set {
  struct root *roots;
  size_t count;
  /* NULL, or why some roots may be missing. Nothing may be reclaimed then. */
  const char *doubt;
  /* Even stacks and globals may be missing, so no option overrides the doubt. */
  bool is_unusable;
  /* A fork now might wait for a stopped thread, or leave some blocks shared with the copy. */
  bool resists_copying;
};

#endif
