/* The heap without a collector, for unit tests that stand in for one. */
#ifndef GLEANER_TEST_SUPPORT_BARE_HEAP_H
#define GLEANER_TEST_SUPPORT_BARE_HEAP_H

#include <criterion/criterion.h>

#include "heap/heap.h"
#include "os/fault.h"
#include "os/signal.h"
#include "os/touched.h"

/* A passing cr_assert costs a message to the runner, which is too slow for inner loops. */
#define assert_quietly(condition, ...)                                                             \
  do {                                                                                             \
    if (!(condition)) cr_assert_fail(__VA_ARGS__);                                                 \
  } while (0)

static inline char *bare_allocate(struct cache *cache, size_t size, size_t alignment, bool zeroed) {
  struct heap_request request = {.size = size, .alignment = alignment, .zeroed = zeroed};
  void *block = NULL;
  assert_quietly(heap_allocate(cache, request, true, &block) == HEAP_DONE, "%zu bytes", size);
  return block;
}

/* All that marking and sweeping need, where no other thread uses the heap. */
static inline void bare_pause(void) {
  signals_set_mask(ALL_SIGNALS);
  heap_lock();
  cr_assert(faults_catch());
  touched_open();
}

static inline void bare_resume(void) {
  touched_close();
  faults_release();
  heap_unlock();
  signals_set_mask(0);
}

#endif
