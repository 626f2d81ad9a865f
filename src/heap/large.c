#include "heap/large.h"

#include "heap/central.h"
#include "os/cpu.h"
#include "os/memory.h"

/* Up to here, clearing used memory is cheaper than faulting in fresh pages. Beyond, programs count
 * on calloc not to touch what they do not. */
#define CLEAR_BY_WRITING_LIMIT (32 * MIB)

/* Moving pages leaves the kernel with separate mappings, of which a process may have some 65,000.
 * Below this size, copying is quick enough. */
#define MOVE_PAGES_MINIMUM (2 * MIB)

/* Up to here, copying into idle memory is quicker than leaving a hole to be faulted in again. */
#define COPY_TO_IDLE_LIMIT (32 * MIB)

static size_t freed_bytes;

static size_t units_for(size_t request) {
  return align_up(request + SPARE_BYTES, UNIT_BYTES) / UNIT_BYTES;
}

/* Its block is CACHED. Needs pages_lock. */
static struct span *create(size_t units, size_t alignment, bool *is_zero) {
  struct span *span = span_create(LARGE_CLASS, units, max_size(alignment, UNIT_BYTES), is_zero);
  if (!span) return NULL;
  span->states[0] = BLOCK_CACHED;
  span->available = 0;
  budget_charge(span->block_size);
  return span;
}

static void destroy(struct span *span, enum run_condition condition) {
  budget_refund(span->block_size);
  freed_bytes += span->block_size;
  span_destroy(span, condition);
}

static void *hand_over(const struct span *span) {
  return slot_hand_over(&(struct slot){(void *)span->start, span->states});
}

enum heap_status large_allocate(size_t request, size_t alignment, bool zeroed, bool overdraw,
                                void **block) {
  if (request >= HEAP_LIMIT_BYTES || alignment >= HEAP_LIMIT_BYTES) return HEAP_NO_MEMORY;
  if (!overdraw && budget_is_spent(request)) return HEAP_BUDGET_SPENT;
  central_release_swept(request);
  bool is_zero = false;
  lock_acquire(&pages_lock);
  struct span *span = create(units_for(request), alignment, &is_zero);
  lock_release(&pages_lock);
  if (!span) return HEAP_NO_MEMORY;
  if (zeroed && !is_zero && (request <= CLEAR_BY_WRITING_LIMIT || !memory_purge(span_range(span))))
    memset((void *)span->start, 0, span->block_size);
  *block = hand_over(span);
  return HEAP_DONE;
}

bool large_free(void *block) {
  lock_acquire(&pages_lock);
  struct span *span = span_at((uintptr_t)block);
  bool is_owned = span && span->size_class == LARGE_CLASS && span->start == (uintptr_t)block &&
                  state_is_owned(span->states[0]);
  if (is_owned) destroy(span, RUN_USED);
  lock_release(&pages_lock);
  return is_owned;
}

static bool resize_in_place(struct span *span, size_t units) {
  size_t before = span->units;
  if (units > before && !pages_take_at(unit_number(span->start) + before, units - before))
    return false;
  span_set_large_length(span, units);
  budget_charge(units * UNIT_BYTES);
  budget_refund(before * UNIT_BYTES);
  return true;
}

static void *move_pages(struct span *from, size_t units) {
  if (from->block_size < MOVE_PAGES_MINIMUM || from->is_altered) return NULL;
  if (from->block_size <= COPY_TO_IDLE_LIMIT && pages_have_idle_run(units)) return NULL;
  bool is_zero = false;
  struct span *to = create(units, HUGE_PAGE_BYTES, &is_zero);
  if (!to) return NULL;
  if (!memory_move(span_range(from), span_range(to))) {
    destroy(to, RUN_ALTERED);
    return NULL;
  }
  destroy(from, RUN_UNMAPPED);
  return hand_over(to);
}

/* The lock keeps a collection from seeing the pages half moved. */
void *large_resize(void *block, size_t request, bool may_move) {
  if (request >= HEAP_LIMIT_BYTES) return NULL;
  size_t units = units_for(request);
  lock_acquire(&pages_lock);
  struct span *span = span_at((uintptr_t)block);
  if (!resize_in_place(span, units)) block = may_move ? move_pages(span, units) : NULL;
  lock_release(&pages_lock);
  return block;
}

size_t large_count_freed(void) { return freed_bytes; }
