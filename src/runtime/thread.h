/* Each thread's cache, from its first allocation to its end. */
#ifndef GLEANER_RUNTIME_THREAD_H
#define GLEANER_RUNTIME_THREAD_H

#include "heap/cache.h"

struct thread {
  /* What the inline paths use. Never NULL: a cache whose bins are both empty and full stands in
   * when there is none, or when an option needs each call to take the slow path. */
  struct cache *for_malloc;
  struct cache *for_free;

  struct cache *cache; /* NULL before it is needed, and after the thread's destructors. */
  uint8_t frees_without_cache;
  bool has_ended;
  bool has_collected; /* In the allocation that is under way. */
};

extern INTERNAL THREAD_LOCAL struct thread this_thread;

void threads_start(void);

/* Both give NULL if the thread is to do without. */
struct cache *thread_make_cache(void);
struct cache *thread_cache_for_free(void);

/* While heap/zeroing.h has credit, free takes its slow path, which can request zeroing. */
void thread_select_free_path(void);

static inline struct cache *thread_cache(void) {
  return LIKELY(this_thread.cache) ? this_thread.cache : thread_make_cache();
}

#endif
