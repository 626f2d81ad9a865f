#include "collect/leak_check.h"

#include "collect/pause.h"
#include "collect/thread_stacks.h"
#include "graph/batch.h"
#include "graph/kept.h"
#include "graph/lost.h"
#include "graph/objects.h"
#include "heap/block.h"
#include "mark/mark.h"
#include "os/limits.h"
#include "os/region.h"

#define MIN_AMBIGUOUS_BYTES (16 * MIB)

static const char no_memory[] = "there was no memory for the check";

/* Under collector_lock. */
static struct leak_check *current;
static struct region extra_roots = {.limit = 64 * GIB};

/* The loader's blocks hang from the stacks of finished threads, which are not roots here. */
static bool is_exempt(uint32_t site) {
  return site_is_loaders(site) || site_generation(site) < current->first_generation;
}

static void add_extra_root(uintptr_t address) {
  uintptr_t *root = region_append(&extra_roots, sizeof *root);
  if (root)
    *root = address;
  else
    current->failure = no_memory;
}

static void add_if_exempt(struct span *span, size_t index, void *unused) {
  (void)unused;
  if (is_exempt(block_site((struct block){span, index})))
    add_extra_root(span_block(span, index).start);
}

/* It has been freed: it is not lost, and keeps nothing. */
static void pass_over(struct span *span, size_t index, void *unused) {
  (void)unused;
  span->states[index] |= STATE_REACHED;
}

static void mark(struct root_set roots) {
  for (struct span *span = NULL; (span = span_after(span));)
    span_each_block(span, UINT8_MAX, BLOCK_HELD, pass_over, NULL);
  unsigned markers = allowed_cpu_count();
  mark_from(roots.roots, roots.count, markers);
  /* The caller may be on a coroutine's stack that nothing else points to. */
  add_extra_root(current->self.stack_pointer);
  for (struct span *span = NULL; (span = span_after(span));)
    span_each_block(span, STATE_REACHED | BLOCK_LIVE, BLOCK_LIVE, add_if_exempt, NULL);
  struct root extra = {.range = range_of(extra_roots.base, extra_roots.used), .kind = ROOT_KERNEL};
  mark_from(&extra, 1, markers);
  region_reset(&extra_roots, 0);
}

static void remove_span_colours(const struct span *span) {
  for (size_t at = 0; at < span->capacity; at += LANE_COUNT)
    lanes_store(span->states + at, lanes_load(span->states + at) & (int8_t)~STATE_COLOUR);
}

static void remove_colours(void) {
  for (struct span *span = NULL; (span = span_after(span));) {
    remove_span_colours(span);
    span->is_irregular = false;
  }
}

static void check_paused(const struct pause *pause, void *context) {
  struct leak_check *check = current = context;
  struct root_set roots = thread_stacks_trim(pause->roots, &pause->world, &check->self);
  mark_ignore_padding(true);
  mark(roots);
  struct record_checked totals = {0};
  bool is_whole =
      lost_add_records(&check->lost) && kept_add_records(roots, is_exempt, check->show, &totals);
  mark_ignore_padding(false);
  remove_colours();
  batch_add(RECORD_CHECKED, &totals, sizeof totals);
  if (!is_whole || range_is_empty(batch_records())) check->failure = no_memory;
  /* Missing roots can only make blocks seem lost. */
  if (roots.doubt && check->lost.blocks && (!check->ignores_doubt || roots.is_unusable))
    check->failure = roots.doubt;
  current = NULL;
}

/* Whether the heap of a collecting process is large mostly because of ambiguous references. Their
 * roots are otherwise left out of the graph, where they would make leaks seem reachable. */
static bool is_mostly_retained_ambiguously(struct root_set roots) {
  mark_defer_ambiguous_references();
  size_t reachable_bytes = mark_from(roots.roots, roots.count, allowed_cpu_count());
  size_t retained_bytes = mark_ambiguous_references(&(struct queue_history){0}, false);
  for (struct span *span = NULL; (span = span_after(span));) remove_span_colours(span);
  return retained_bytes > max_size(reachable_bytes, MIN_AMBIGUOUS_BYTES);
}

static void list_paused(const struct pause *pause, void *context) {
  struct leak_check *check = context;
  struct stopped_thread self = check->self;
  self.tid = pause->self.tid;
  struct root_set roots = thread_stacks_trim(pause->roots, &pause->world, &self);
  mark_ignore_padding(true);
  bool lists_ambiguous_roots = check->is_collecting && is_mostly_retained_ambiguously(pause->roots);
  check->failure =
      objects_add_records(roots, lists_ambiguous_roots ? pause->roots : (struct root_set){0},
                          &pause->world, &self, check->graph_sink);
  mark_ignore_padding(false);
  remove_colours();
  batch_add(RECORD_CHECKED, &(struct record_checked){0}, sizeof(struct record_checked));
  if (range_is_empty(batch_records())) check->failure = no_memory;
}

void leak_check_run(struct leak_check *check) {
  batch_clear();
  const char *failure =
      pause_world(check->wants_graph ? list_paused : check_paused, check, check->is_collecting);
  if (failure) check->failure = failure;
}
