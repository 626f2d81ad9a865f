/* The functions of gleaner.h. */
#include "collect/collector.h"
#include "collect/pause.h"
#include "collect/site_report.h"
#include "gleaner.h"
#include "heap/heap.h"
#include "os/entry.h"
#include "runtime/listener.h"
#include "runtime/shield.h"
#include "runtime/start.h"
#include "runtime/watch.h"

int gleaner_collect(void) {
  runtime_start();
  uint64_t shield = shield_raise();
  bool has_run = collector_collect();
  listener_catch_up();
  shield_lower(shield);
  return has_run ? 0 : -1;
}

void gleaner_disable(void) { collector_disable(); }
void gleaner_enable(void) { collector_enable(); }

int gleaner_keep(const void *address) {
  struct block block = block_at((uintptr_t)address);
  if (!block.span || !state_is_owned(state_load(block_state(block)))) return -1;
  uint64_t shield = shield_raise();
  heap_keep(block);
  shield_lower(shield);
  keep_alive(address);
  return 0;
}

void gleaner_get_stats(struct gleaner_stats *stats, size_t size) {
  runtime_start();
  uint64_t shield = shield_raise();
  struct gleaner_stats known = collector_stats();
  shield_lower(shield);
  memcpy(memset(stats, 0, size), &known, min_size(size, sizeof known));
}

size_t gleaner_get_retained_sites(struct gleaner_retained_site *sites, size_t capacity,
                                  size_t size) {
  uint64_t shield = shield_raise();
  lock_acquire(&collector_lock);
  size_t count = 0;
  for (struct retained_site entry = {0}; count < capacity && site_report_find_next(&entry);
       count++) {
    struct gleaner_retained_site known = {entry.bytes, entry.blocks, entry.reason, {0}};
    for (size_t i = 0; i < entry.frame_count; i++)
      known.frames[i] = (const void *)entry.frames[i].return_address;
    memcpy(memset((char *)sites + count * size, 0, size), &known, min_size(size, sizeof known));
  }
  lock_release(&collector_lock);
  shield_lower(shield);
  return count;
}

ENTRY_TARGET int check_leaks_from(int unused, int unused_too, const void *live_stack) {
  (void)unused, (void)unused_too;
  return watch_check_now(live_stack);
}

ENTRY_SAVING_REGISTERS(gleaner_check_leaks, check_leaks_from);

int gleaner_ignore_leak(const void *address) { return gleaner_keep(address); }
