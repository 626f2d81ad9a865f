#include "os/table.h"

#include <string.h>

#include "os/memory.h"

enum { FIRST_ORDER = 9 };

static struct table_entry *entries_of(uintptr_t shape) {
  return (struct table_entry *)(shape & ~(uintptr_t)TABLE_ORDER_MASK);
}

static size_t capacity_of(uintptr_t shape) {
  return shape ? (size_t)1 << (shape & TABLE_ORDER_MASK) : 0;
}

static void store(struct table_entry *entry, uint64_t key, uint64_t value) {
  atomic_store_explicit(&entry->key, key, memory_order_relaxed);
  atomic_store_explicit(&entry->value, value, memory_order_release);
}

static bool grow(struct table *table) {
  uintptr_t old = table->shape;
  unsigned order = old ? (unsigned)(old & TABLE_ORDER_MASK) + 1 : FIRST_ORDER;
  void *entries = region_append(&table->memory, sizeof(struct table_entry) << order);
  if (!entries) return false;
  /* Reading a fresh page before writing it would cost two faults. */
  memset(entries, 0, sizeof(struct table_entry) << order);
  uintptr_t shape = (uintptr_t)entries | order;
  struct table_entry *from = entries_of(old);
  for (size_t i = 0; i < capacity_of(old); i++)
    if (from[i].key) store(table_place(shape, from[i].key), from[i].key, from[i].value);
  table->shape = shape;
  /* A reader that is still in the old entries finds them empty. */
  if (old) memory_purge(range_of(from, capacity_of(old) * sizeof *from));
  return true;
}

bool table_put(struct table *table, uint64_t key, uint64_t value) {
  if (table->count >= capacity_of(table->shape) / 2 && !grow(table)) return false;
  struct table_entry *entry = table_place(table->shape, key);
  table->count += !entry->key;
  store(entry, key, value);
  return true;
}

void table_clear(struct table *table) {
  table->shape = 0;
  table->count = 0;
  region_reset(&table->memory, 0);
}
