/* A map from one nonzero word to another, with one writer at a time and readers that take no lock.
 *
 * It starts at a few pages, so that a short process touches little memory, and doubles as needed:
 *
 *   static struct table rules = {.memory.limit = 256 * MIB};
 */
#ifndef GLEANER_OS_TABLE_H
#define GLEANER_OS_TABLE_H

#include <stdatomic.h>

#include "os/region.h"

struct table_entry {
  _Atomic uint64_t key;
  _Atomic uint64_t value;
};

struct table {
  /* The entries' address, with log2 of their number in its low bits: readers need both at once. */
  _Atomic uintptr_t shape;
  size_t count;
  struct region memory;
};

enum { TABLE_ORDER_MASK = 63 };

/* The entry that holds `key`, or else the empty one where it belongs. */
static inline struct table_entry *table_place(uintptr_t shape, uint64_t key) {
  struct table_entry *entries = (struct table_entry *)(shape & ~(uintptr_t)TABLE_ORDER_MASK);
  unsigned order = shape & TABLE_ORDER_MASK;
  size_t index = key * HASH_MULTIPLIER >> (64 - order);
  for (;; index = (index + 1) & (((size_t)1 << order) - 1)) {
    uint64_t found = atomic_load_explicit(&entries[index].key, memory_order_acquire);
    if (LIKELY(found == key) || !found) return &entries[index];
  }
}

/* The value, or 0. While another thread writes, it may give 0 for a key that is there. */
static inline uint64_t table_get(struct table *table, uint64_t key) {
  uintptr_t shape = atomic_load_explicit(&table->shape, memory_order_acquire);
  if (UNLIKELY(!shape)) return 0;
  struct table_entry *entry = table_place(shape, key);
  uint64_t value = atomic_load_explicit(&entry->value, memory_order_acquire);
  return atomic_load_explicit(&entry->key, memory_order_relaxed) == key ? value : 0;
}

/* Adds or replaces. A value of 0 makes the key read as absent. False if there is no memory. */
bool table_put(struct table *table, uint64_t key, uint64_t value);

/* Empties a table that nobody is reading. */
void table_clear(struct table *table);

#endif
