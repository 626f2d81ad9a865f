/* The heap as a whole.
 *
 * Lock order: the collector's lock; size classes, ascending; pages_lock. Nothing that holds one of
 * them takes a lock of libc or the loader, because programs call malloc under those. */
#ifndef GLEANER_HEAP_HEAP_H
#define GLEANER_HEAP_HEAP_H

#include "heap/cache.h"

/* With the heap locked, other threads can still use their caches and claims, and nothing else. */
void heap_lock(void);
void heap_unlock(void);

/* For a signal handler: if true, the code that it has interrupted holds none of the heap's locks.
 */
bool heap_locks_come_free(void);

struct heap_request {
  size_t size;
  size_t alignment; /* A power of two. */
  bool zeroed;
};

/* `cache` may be NULL. The budget is ignored if `overdraw` is set. */
enum heap_status heap_allocate(struct cache *cache, struct heap_request request, bool overdraw,
                               void **block);

/* Frees a block that the program owns; false if it turns out not to. `cache` may be NULL. */
bool heap_free(struct cache *cache, struct block block, void *start);

/* Makes a block that the program owns a root. */
void heap_keep(struct block block);

/* Gives all empty memory back to the system; true if there was any. `cache` may be NULL. */
bool heap_trim(struct cache *cache);

/* Notes that the program changes the protection or mapping of these addresses, which need not be
 * the heap's. Async-signal-safe. */
void heap_note_altered(struct range range, bool is_guarded);

/* Bytes ever freed in each class, the large one last. Needs pages_lock. */
void heap_count_freed(size_t bytes[CLASS_COUNT + 1]);

struct heap_usage {
  size_t owned;    /* In the program's blocks, with garbage that is not yet reclaimed. */
  size_t in_spans; /* Including their unused blocks. */
  size_t idle;     /* In no span, and not yet given back. */
};

struct heap_usage heap_usage(void);

#endif
