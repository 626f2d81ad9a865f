#include "runtime/thread.h"

#include <pthread.h>

#include "heap/zeroing.h"
#include "runtime/shield.h"
#include "runtime/start.h"

/* libc frees a few blocks after a thread's destructors have run. A cache made then would never be
 * returned. */
enum { FREES_BEFORE_CACHE = 8 };

/* Only ever read. */
static struct cache no_cache;

THREAD_LOCAL struct thread this_thread = {.for_malloc = &no_cache, .for_free = &no_cache};

static pthread_key_t key;
static bool has_key;

static void on_thread_end(void *cache) {
  this_thread = (struct thread){.for_malloc = &no_cache, .for_free = &no_cache, .has_ended = true};
  uint64_t shield = shield_raise();
  cache_destroy(cache);
  shield_lower(shield);
}

void threads_start(void) { has_key = pthread_key_create(&key, on_thread_end) == 0; }

void thread_select_free_path(void) {
  if (this_thread.cache && !runtime_options.holds_frees && !runtime_keeps_notes())
    this_thread.for_free = zeroing_has_credit() ? &no_cache : this_thread.cache;
}

struct cache *thread_make_cache(void) {
  runtime_start();
  /* Starting may have allocated. */
  if (this_thread.cache || this_thread.has_ended || !has_key) return this_thread.cache;
  struct cache *cache = cache_create();
  if (!cache) return NULL;
  this_thread.cache = cache;
  /* A leak check sees the first frees, and an audit all (runtime/noted.c). */
  if (runtime_options.mode == MODE_COLLECT && !runtime_options.holds_frees)
    this_thread.for_free = cache;
  thread_select_free_path();
  if (!runtime_options.every && !runtime_keeps_notes()) this_thread.for_malloc = cache;
  /* Last, because it may allocate too. */
  pthread_setspecific(key, cache);
  return cache;
}

struct cache *thread_cache_for_free(void) {
  if (this_thread.cache || this_thread.frees_without_cache == FREES_BEFORE_CACHE)
    return thread_cache();
  this_thread.frees_without_cache++;
  return NULL;
}
