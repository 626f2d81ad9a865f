#include "roots/roots.h"

#include "roots/derived.h"
#include "roots/kernel.h"
#include "roots/list.h"
#include "roots/memory.h"
#include "roots/sealed.h"

static void add_thread(const struct stopped_thread *thread) {
  root_list_add(thread->registers, ROOT_REGISTERS);
  root_list_add(thread->vectors, ROOT_REGISTERS);
}

struct root_set roots_gather(const struct world *world, const struct stopped_thread *self,
                             bool includes_derived) {
  root_list_clear();
  if (world->doubt) root_list_doubt(world->doubt);
  memory_add_roots(world, self);
  add_thread(self);
  for (size_t i = 0; i < world->count; i++) add_thread(&world->threads[i]);
  if (includes_derived) derived_add_roots(world, self);
  root_list_add(world->kernel_values, ROOT_KERNEL);
  kernel_add_roots();
  return root_list_finish();
}

void roots_release(void) { sealed_close_all(); }
