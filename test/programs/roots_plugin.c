/* Thread-local storage that is too large for the static block, so that the loader allocates it. */
#include <stddef.h>

static __thread char *volatile slots[10000];

__attribute__((visibility("default"))) void put(char *block) { slots[5000] = block; }

__attribute__((visibility("default"))) char *take(void) {
  return __atomic_exchange_n(&slots[5000], NULL, __ATOMIC_RELAXED);
}
