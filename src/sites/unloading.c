#include "sites/unloading.h"

#include <link.h>

#include "sites/modules.h"
#include "sites/rules.h"
#include "sites/writer.h"

static struct trace_store *first_store;

bool unloading_start_store(struct trace_store *store, unsigned guess_bits) {
  if (store->memory) return true;
  struct dl_find_object loader;
  if (!first_store && _dl_find_object((void *)_r_debug.r_brk, &loader) == 0)
    walk_loader = (struct range){(uintptr_t)loader.dlfo_map_start, (uintptr_t)loader.dlfo_map_end};
  if (!traces_start(store, guess_bits)) return false;
  store->next = first_store;
  first_store = store;
  return true;
}

static void forget_module(uint16_t module) {
  rules_forget(module);
  for (struct trace_store *store = first_store; store; store = store->next)
    traces_forget(store, module);
}

void unloading_forget_modules(void) {
  if (!writer_enter()) return;
  modules_each_unloaded(forget_module);
  writer_leave();
}
