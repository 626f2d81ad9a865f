#include "runtime/rivals.h"

#include <string.h>

#include "os/symbols.h"

static const struct link_map *provider_of(const char *name) {
  void *function = symbols_find_from(_r_debug.r_map, name);
  return function ? module_at(function) : NULL;
}

bool rival_is_sanitizer(void) {
  return provider_of("__asan_init") || provider_of("__lsan_init") || provider_of("__tsan_init") ||
         provider_of("__msan_init") || provider_of("__hwasan_init");
}

void rivals_avoid_waking(void) {
  if (module_at((const void *)strlen) != libc_module() && own_module()->l_prev &&
      rival_is_sanitizer())
    symbols_bind_own_to_libc();
}

bool rival_defines_malloc(void) { return provider_of("malloc") != own_module(); }

/* An executable exports only the names that libc has too. No other allocator replaces these. */
bool rival_is_gleaner(void) {
  const struct link_map *module = provider_of("malloc");
  return module != own_module() && module && symbols_next_named(module, "killpg", NULL) &&
         symbols_next_named(module, "__libc_start_main", NULL);
}
