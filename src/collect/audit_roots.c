#include "collect/audit_roots.h"

#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>

#include "collect/thread_stacks.h"
#include "os/cpu.h"
#include "roots/memory.h"
#include "sites/sites.h"

/* The call in _start lies within this many bytes of the entry point. */
enum { ENTRY_CODE_BYTES = 64 };

static THREAD_LOCAL uint32_t current_site;
static THREAD_LOCAL const struct stopped_thread *exiting_thread;

void audit_roots_set_current_site(uint32_t site) { current_site = site; }
void audit_roots_set_exiting_thread(const struct stopped_thread *thread) {
  exiting_thread = thread;
}
bool audit_roots_is_exiting(void) { return exiting_thread; }

static bool is_in_libc(struct site_frame frame) {
  const char *name = frame.module ? strrchr(sites_module(frame.module)->path, '/') : NULL;
  return name && strcmp(name + 1, LIBC_SO) == 0;
}

/* The stack of a coroutine may be an array in some frame, with live frames below it. A walk only
 * moves up, so from there it cannot reach _start, or start_thread and clone. */
static bool reaches_thread_start(uint32_t site) {
  struct site_frame frames[SITE_MAX_FRAMES];
  size_t depth = site_frames(site, frames);
  if (depth < 2 || depth == SITE_MAX_FRAMES) return false;
  return frames[depth - 1].return_address - getauxval(AT_ENTRY) < ENTRY_CODE_BYTES ||
         (is_in_libc(frames[depth - 1]) && is_in_libc(frames[depth - 2]));
}

struct root_set audit_roots_select(const struct pause *pause) {
  if (exiting_thread) return thread_stacks_trim(pause->roots, &pause->world, exiting_thread);
  uintptr_t own_stack_end =
      reaches_thread_start(current_site) ? memory_stack_end(pause->self.stack_pointer) : 0;
  struct root_set roots = pause->roots;
  roots.count = 0;
  for (size_t i = 0; i < pause->roots.count; i++) {
    struct root root = pause->roots.roots[i];
    bool is_dead = own_stack_end && root.is_below_stack_pointer &&
                   memory_stack_end(root.range.end - 1) == own_stack_end;
    if (!is_dead) roots.roots[roots.count++] = root;
  }
  return roots;
}
