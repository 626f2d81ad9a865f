#include "heap/zeroing.h"

#include <stdatomic.h>

#include "heap/unit.h"
#include "os/cpu.h"

/* The credit counts bytes that are examined. */
#define MAX_CREDIT_BYTES MIB

enum {
  BYTES_PER_CREDIT_BYTE = 32,
  /* The fixed cost of a call, which includes the slow path of free. */
  MIN_COST_BYTES = 256,
  /* Reading a page that was never touched would cost a fault. */
  MAX_EXAMINED_BYTES = 256 * KIB,
  SAMPLE_BYTES = 256,
};

static _Atomic size_t spent_bytes;

static size_t get_credit(void) {
  return excess(MAX_CREDIT_BYTES, atomic_load_explicit(&spent_bytes, memory_order_relaxed));
}

static void set_credit(size_t bytes) {
  atomic_store_explicit(&spent_bytes, excess(MAX_CREDIT_BYTES, bytes), memory_order_relaxed);
}

bool zeroing_has_credit(void) { return get_credit() > 0; }

void zeroing_earn_credit(size_t bytes) { set_credit(get_credit() + bytes / BYTES_PER_CREDIT_BYTE); }

static bool has_heap_address(uintptr_t start, size_t size) {
  const uintptr_t base = heap_map.base;
  const size_t extent = __atomic_load_n(&heap_map.extent, __ATOMIC_RELAXED);
  for (const uintptr_t *word = (const uintptr_t *)start; (uintptr_t)word < start + size; word++)
    if ((*word & ADDRESS_MASK) - base < extent) return true;
  return false;
}

bool zeroing_is_needed(struct range memory) {
  size_t credit = get_credit();
  if (!credit) return false;
  size_t size = range_size(memory);
  size_t examined =
      min_size(size, min_size(max_size(credit / 4, SAMPLE_BYTES), MAX_EXAMINED_BYTES));
  bool is_needed = has_heap_address(memory.start, examined);
  set_credit(
      excess(credit, max_size(is_needed ? min_size(size, credit / 2) : examined, MIN_COST_BYTES)));
  return is_needed;
}
