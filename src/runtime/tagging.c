#include "runtime/tagging.h"

#include "heap/pages.h"
#include "runtime/start.h"

void tagging_start(void) {
  if (site_tags_are_enabled() || runtime_options.mode != MODE_COLLECT ||
      runtime_options.reclaim != RECLAIM_YES || !site_ids_start())
    return;
  lock_acquire(&pages_lock);
  site_tags_enable();
  lock_release(&pages_lock);
}
