/* How much of the heap is out, and how much may be before it is time to collect. The heap only
 * reports that the budget is spent; it never calls the collector. */
#ifndef GLEANER_HEAP_BUDGET_H
#define GLEANER_HEAP_BUDGET_H

#include <stdatomic.h>

#include "base/bits.h"

enum heap_status { HEAP_DONE, HEAP_BUDGET_SPENT, HEAP_NO_MEMORY };

struct heap_budget {
  /* In blocks that the program owns, or that a thread has cached or claimed. It moves a batch at a
   * time, and frees lower it. */
  _Atomic size_t in_use;
  /* Looked at before a request is counted, so that allocating and freeing one big buffer again and
   * again starts no collection. */
  _Atomic size_t limit;
  /* Looked at with the request counted: memory that the system would not give. */
  _Atomic size_t ceiling;
};

extern INTERNAL struct heap_budget heap_budget;

static inline size_t budget_in_use(void) {
  return atomic_load_explicit(&heap_budget.in_use, memory_order_relaxed);
}

static inline bool budget_is_spent(size_t request) {
  size_t in_use = budget_in_use();
  return in_use > heap_budget.limit || request > excess(heap_budget.ceiling, in_use);
}

static inline void budget_charge(size_t bytes) {
  atomic_fetch_add_explicit(&heap_budget.in_use, bytes, memory_order_relaxed);
}

static inline void budget_refund(size_t bytes) {
  atomic_fetch_sub_explicit(&heap_budget.in_use, bytes, memory_order_relaxed);
}

#endif
