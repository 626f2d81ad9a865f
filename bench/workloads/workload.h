/* What the benchmark's own programs share. Each is run as `PROGRAM WORKLOAD NUMBER...`, and prints
 * a checksum that must not depend on the allocator. */
#ifndef GLEANER_BENCH_WORKLOAD_H
#define GLEANER_BENCH_WORKLOAD_H

#include <pthread.h>
#include <stdlib.h>

#include "base/bits.h"

/* Boehm is told no more than Gleaner can know: any block may hold pointers. */
#ifdef WITH_BOEHM
#define GC_THREADS
#include <gc.h>
#define malloc(size) GC_MALLOC(size)
#define calloc(count, size) GC_MALLOC((count) * (size))
#define realloc(block, size) GC_REALLOC(block, size)
#endif

struct workload {
  const char *name;
  const char *parameters; /* Their names, between blanks. */
  uint64_t (*run)(const size_t *numbers);
};

/* Each program defines it. Ends with a row whose name is NULL. */
extern const struct workload workloads[];

/* Runs `work` on that many threads at once, or on the caller's if it is one, and adds the results.
 */
typedef uint64_t thread_work(size_t index, const size_t *numbers);
uint64_t sum_over_threads(size_t count, thread_work *work, const size_t *numbers);

static inline void *checked(void *block) {
  if (!block) abort();
  return block;
}

/* Marsaglia's xorshift. The state must not be zero. */
static inline uint64_t next_random(uint64_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  *state ^= *state << 17;
  return *state;
}

/* Without a division, which would cost as much as the allocation being timed. */
static inline size_t random_below(uint64_t *state, size_t limit) {
  return (size_t)(((unsigned __int128)next_random(state) * limit) >> 64);
}

/* From `least` up to `least << doublings`, each doubling as likely as the next. */
static inline size_t random_size(uint64_t *state, size_t least, size_t doublings) {
  size_t floor = least << random_below(state, doublings);
  return floor + random_below(state, floor);
}

/* Any odd number with well-mixed bits; this is 2^64 over the golden ratio. */
#define SEED UINT64_C(0x9e3779b97f4a7c15)

#endif
