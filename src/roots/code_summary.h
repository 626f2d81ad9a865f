/* What a function will do from one pc onwards, as expressions over its frame: the addresses that it
 * may use, and the registers with which it returns.
 *
 * The summary comes from symbolic execution of the machine code along both sides of each branch,
 * stepping over calls. It needs no unwind tables, and holds for every frame that resumes at that
 * pc, so it is cached. All of this needs the world stopped, faults caught and areas.h listed. */
#ifndef GLEANER_ROOTS_CODE_SUMMARY_H
#define GLEANER_ROOTS_CODE_SUMMARY_H

#include "roots/expression.h"

enum { MAX_EXIT_COUNT = 4 };

/* The caller's frame at a return: its registers, and then its pc. */
enum { EXIT_PC_INDEX = FRAME_REGISTER_COUNT };
struct function_exit {
  struct term terms[FRAME_REGISTER_COUNT + 1];
};

struct code_summary {
  const struct expression *expressions;
  size_t expression_count;
  /* The most reliable first. A path that continues after a call that never returns, such as abort,
   * runs into unrelated code, and its exit is wrong. */
  const struct function_exit *exits;
  size_t exit_count;
  bool is_complete; /* No size limit left a part of the function unvisited. */
};

/* Analyses the code at frame->pc. The rest of `frame` only locates jump tables. The arrays of
 * `summary` are valid until the next call. Returns false if there is no memory. */
bool code_summary_compute(const struct frame *frame, struct code_summary *summary);

#endif
