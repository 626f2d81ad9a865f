#include "roots/derived.h"

#include "roots/derived_filter.h"
#include "roots/derived_frames.h"
#include "roots/derived_pairs.h"
#include "roots/summary_cache.h"

static void add_thread_roots(const struct stopped_thread *thread) {
  uintptr_t analysed_end = derived_frames_add_roots(thread);
  derived_pairs_add_roots(thread, analysed_end);
}

void derived_add_roots(const struct world *world, const struct stopped_thread *self) {
  derived_filter_begin_collection();
  summary_cache_begin_collection();
  add_thread_roots(self);
  for (size_t i = 0; i < world->count; i++) add_thread_roots(&world->threads[i]);
}
