/* Stopping every other thread of the process, unnoticed, and resuming it.
 *
 * One thread at a time calls these, after signals_block_unless_ignored and on a stack of at least
 * 128 KiB. It may hold any lock: stopping needs nothing of the other threads. */
#ifndef GLEANER_WORLD_WORLD_H
#define GLEANER_WORLD_WORLD_H

#include "base/range.h"

/* Stops threads where ptrace cannot. glibc keeps it for changing the user id in every thread, and
 * so lets no program block or handle it. A set that the program waits for must not contain it. */
enum { WORLD_STOP_SIGNAL = 33 };

struct stopped_thread {
  int tid;
  uintptr_t stack_pointer;
  uintptr_t thread_pointer; /* Its thread control block, which static TLS lies just below. */
  struct range registers;   /* A copy of its general registers, as aligned words. */
  struct range vectors;     /* A copy of its vector and other extended state. */
  bool is_calling;          /* It is in a system call, or has just made one. */
};

/* Valid from a successful world_stop until world_resume. */
struct world {
  const struct stopped_thread *threads; /* All but the caller. */
  size_t count;
  /* Words that the kernel holds and that stopping brings to light: the values of signals queued to
   * the process or any thread, the caller included, and alternate stacks where they are seen. */
  struct range kernel_values;
  /* NULL, or why some such values could not be read, so that reclaiming would be unsafe. */
  const char *doubt;
};

/* Blocks every signal until world_resume. Gives NULL, or why the threads could not be stopped (a
 * phrase with static storage, such as "a thread did not stop"); none is left stopped then. */
const char *world_stop(struct world *world);

void world_resume(void);

/* Reports the argument of the program's own prctl(PR_SET_PTRACER). The kernel keeps one choice and
 * cannot be asked for it, and each stop has to replace it for a moment. Any thread may call this.
 */
void world_note_ptracer(unsigned long tracer);

/* Reports a signal that the program is about to send with a value. Async-signal-safe. */
void world_note_queued_signal(int number);

#endif
