#include "os/table.h"

#include <criterion/criterion.h>
#include <pthread.h>

enum { KEYS = 200000 };

static struct table table = {.memory.limit = 64 * MIB};
static _Atomic uint64_t written;

static void *read_while_it_grows(void *wrong) {
  for (uint64_t key = 1; written < KEYS; key = key % KEYS + 1) {
    uint64_t value = table_get(&table, key);
    *(size_t *)wrong += value && value != 3 * key;
  }
  return NULL;
}

Test(table, keeps_its_entries_as_it_grows_under_a_reader) {
  size_t wrong = 0;
  pthread_t reader;
  cr_assert_eq(pthread_create(&reader, NULL, read_while_it_grows, &wrong), 0);
  for (uint64_t key = 1; key <= KEYS; written = key++) table_put(&table, key, 3 * key);
  pthread_join(reader, NULL);
  for (uint64_t key = 1; key <= KEYS; key++) wrong += table_get(&table, key) != 3 * key;
  cr_assert_eq(wrong, 0);
  cr_assert_eq(table_get(&table, KEYS + 1), 0);
}

Test(table, replaces_and_clears) {
  cr_assert(table_put(&table, 7, 1) && table_put(&table, 7, 2));
  cr_assert_eq(table_get(&table, 7), 2);
  table_clear(&table);
  cr_assert_eq(table_get(&table, 7), 0);
  cr_assert(table_put(&table, 8, 1));
  cr_assert_eq(table_get(&table, 7), 0);
}
