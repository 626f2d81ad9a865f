#include "os/thread_locals.h"

#include "os/fault.h"
#include "os/symbols.h"

/* libc describes each of its fields to libthread_db by three numbers: bits, count and offset. */
enum { FIELD_OFFSET = 2 };

/* An entry of the dynamic thread vector, which the second word of a control block points to. Entry
 * -1 has the vector's length, and a module's number leads to the start of its storage. */
enum { VECTOR_ENTRY_BYTES = 2 * sizeof(uintptr_t) };

const void *libc_find_variable(const char *name) {
  const struct link_map *libc = libc_module();
  const ElfW(Sym) *symbol = libc ? symbols_next_named(libc, name, NULL) : NULL;
  return symbol ? (const void *)(libc->l_addr + symbol->st_value) : NULL;
}

size_t libc_find_field_offset(const char *description_name) {
  const uint32_t *description = libc_find_variable(description_name);
  return description ? description[FIELD_OFFSET] : 0;
}

uintptr_t libc_read_word(uintptr_t address) {
  uintptr_t word = 0;
  if (address % sizeof word == 0) fault_copy(&word, (const void *)address, sizeof word);
  return word;
}

void thread_locals_each(uintptr_t thread_pointer, thread_locals_visitor *visit, void *context) {
  size_t number_field = libc_find_field_offset("_thread_db_link_map_l_tls_modid");
  if (!number_field || !thread_pointer) return;
  uintptr_t vector = libc_read_word(thread_pointer + sizeof(uintptr_t));
  size_t length = libc_read_word(vector - VECTOR_ENTRY_BYTES);
  const struct link_map *map = own_module();
  while (map->l_prev) map = map->l_prev;
  for (; map; map = map->l_next) {
    size_t number = libc_read_word((uintptr_t)map + number_field);
    uintptr_t start =
        number && number <= length ? libc_read_word(vector + number * VECTOR_ENTRY_BYTES) : 0;
    struct dl_find_object module;
    /* A module is unmapped before it leaves the list. */
    if (start && start != UINTPTR_MAX && _dl_find_object(map->l_ld, &module) == 0 &&
        fault_probe(module.dlfo_map_start))
      visit(&module, start, context);
  }
}

struct range thread_control_block(uintptr_t thread_pointer) {
  const uint32_t *size = libc_find_variable("_thread_db_sizeof_pthread");
  return range_of((void *)thread_pointer, size && thread_pointer ? *size : 0);
}
