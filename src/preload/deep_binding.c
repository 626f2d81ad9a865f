/* A plugin loaded with RTLD_DEEPBIND, or a dlsym on libc's handle, looks in libc before it looks
 * here, and would get a second allocator. Both need dlopen first, so the first dlopen makes libc's
 * table name ours. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#include "os/entry.h"
#include "os/libc_symbols.h"
#include "os/notice.h"
#include "preload/next.h"

#define OURS(name)                                                                                 \
  { #name, (void *)(name) }

static void redirect_allocator(void) {
  const struct redirection family[] = {
      OURS(malloc),   OURS(free),           OURS(calloc),        OURS(realloc),
      OURS(valloc),   OURS(reallocarray),   OURS(aligned_alloc), OURS(pvalloc),
      OURS(memalign), OURS(posix_memalign), OURS(malloc_trim),   OURS(malloc_usable_size)};
  if (!libc_symbols_redirect(family, COUNT_OF(family)))
    notice("libc's symbol table cannot be changed, so a plugin loaded with RTLD_DEEPBIND must not "
           "free the program's blocks");
}

ENTRY_TARGET void *prepare_dlopen(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, redirect_allocator);
  return next_function(NEXT_dlopen);
}

/* dlopen searches the run path of its caller. */
EXPORT_TRAMPOLINE(dlopen, prepare_dlopen);
