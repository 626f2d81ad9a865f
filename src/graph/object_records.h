/* The object graph as records (graph/records.h), for `gleaner heap`: every block that the program
 * owns, what each points to, and the roots. What is reachable is for the reader to work out.
 *
 * A graph stands in the place of a leak check: RECORD_GRAPH and its numbers, each RECORD_ROOT and
 * its numbers, then RECORD_CHECKED. Modules, sites and mappings may come anywhere in between.
 *
 * RECORD_NUMBERS continue the RECORD_GRAPH or RECORD_ROOT before them. A number is LEB128, and
 * never split between records. Most are steps from the last value of their kind, which starts at 0,
 * so a small block takes about four bytes.
 *
 *   After RECORD_GRAPH, for each block in order:  site, size, pointers
 *   After RECORD_ROOT, for each place in it:      offset from the root's, pointers
 *
 * Pointers are any number of targets, each as one more than its step, and then 0. A target is the
 * position of a block in that order. */
#ifndef GLEANER_GRAPH_OBJECT_RECORDS_H
#define GLEANER_GRAPH_OBJECT_RECORDS_H

#include <stdint.h>

/* Leaves a reader 32-bit numbers for the roots too. */
enum { GRAPH_MOST_BLOCKS = INT32_MAX };

enum { NUMBER_DIGIT_BITS = 7, NUMBER_CONTINUES = 0x80, NUMBER_MOST_BYTES = 10 };

struct record_graph {
  uint64_t blocks;
};

/* Tail: `size` bytes of numbers. */
struct record_numbers {
  uint64_t size;
};

/* The most telling first. */
enum record_root_kind {
  RECORD_ROOT_GLOBAL,       /* `offset` is an address less the module's load bias */
  RECORD_ROOT_THREAD_LOCAL, /* `offset` is within the module's thread-local storage */
  RECORD_ROOT_THREAD_DATA,  /* what libc keeps for a thread, such as pthread_setspecific's values */
  RECORD_ROOT_KEPT,         /* blocks that gleaner.h was told to keep */
  RECORD_ROOT_MAPPING,      /* `offset` is an address */
  RECORD_ROOT_STACK,
  RECORD_ROOT_REGISTERS,
  RECORD_ROOT_KERNEL,
  RECORD_ROOT_LOADER,      /* the dynamic loader's own blocks */
  RECORD_ROOT_DEAD_FRAMES, /* below a stack pointer; of a thread that has exited if `thread` is 0 */
  RECORD_ROOT_DERIVED,     /* the collector's guesses at a base plus an index */
  RECORD_ROOT_KINDS,
};

/* One root may come as many records. */
struct record_root {
  uint32_t kind; /* enum record_root_kind */
  uint32_t module;
  uint64_t thread; /* its id, or 0 */
  uint64_t offset;
};

/* Tail: its path or name, which may be empty. */
struct record_mapping {
  uint64_t start;
  uint64_t end;
};

/* Small steps in either direction become small numbers. */
static inline uint64_t step_between(uint64_t from, uint64_t to) {
  return (to - from) << 1 ^ -((to - from) >> 63);
}

static inline uint64_t step_apply(uint64_t from, uint64_t step) {
  return from + (step >> 1 ^ -(step & 1));
}

#endif
