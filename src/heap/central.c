#include "heap/central.h"

#include "heap/zeroing.h"
#include "os/cpu.h"

/* A span is not worth searching until this fraction of it is available. */
enum { WORTH_CLAIMING_DIVISOR = 32 };

/* A claimed span is on no list, and neither is one that is nearly full. */
struct size_class_spans {
  _Alignas(CACHE_LINE_BYTES) struct lock lock;
  struct span_list partial; /* Oldest first, so that holes gather before a span is searched. */
  struct span_list swept;   /* Emptied by the collector, and left as they are until needed. */
};

static struct size_class_spans classes[CLASS_COUNT];
static _Atomic size_t swept_span_bytes;
static bool has_swept_anything;

static size_t span_bytes(const struct span *span) { return span->units * UNIT_BYTES; }

static void unlist(struct span *span) {
  if (span->list == &classes[span->size_class].swept) swept_span_bytes -= span_bytes(span);
  span_enlist(span, NULL, false);
}

/* Needs pages_lock. */
static void destroy_locked(struct span *span) {
  bool is_swept = span->list == &classes[span->size_class].swept;
  if (span->block_size <= SCRUB_LIMIT && (is_swept || (span->needs_scrub && zeroing_has_credit())))
    pages_record_garbage(unit_number(span->start), span->units);
  unlist(span);
  span_destroy(span, RUN_USED);
}

static void destroy(struct span *span) {
  lock_acquire(&pages_lock);
  destroy_locked(span);
  lock_release(&pages_lock);
}

static void list_if_worth_claiming(struct span *span, bool at_front) {
  if (!span->list && span->available > span->capacity / WORTH_CLAIMING_DIVISOR)
    span_enlist(span, &classes[span->size_class].partial, at_front);
}

static void add_available(struct span *span, size_t count, bool at_front) {
  span->available += (uint32_t)count;
  if (span->is_claimed) return;
  if (span->available == span->capacity)
    destroy(span);
  else
    list_if_worth_claiming(span, at_front);
}

static void end_claim(struct claim *claim) {
  struct span *span = claim->span;
  if (!span) return;
  if (claim->remaining) budget_refund(claim->remaining * span->block_size);
  span->is_claimed = false;
  add_available(span, claim->remaining, claim->remaining > 0);
  *claim = (struct claim){0};
}

static void begin_claim(struct claim *claim, struct span *span) {
  unlist(span);
  *claim = (struct claim){span, span->available};
  budget_charge(span->available * span->block_size);
  span->is_claimed = true;
  span->available = 0;
}

static struct span *create(unsigned size_class) {
  bool is_zero = false;
  lock_acquire(&pages_lock);
  struct span *span = span_create(size_class, class_span_units(size_class), UNIT_BYTES, &is_zero);
  bool is_small = class_block_size(size_class) <= SCRUB_LIMIT;
  bool needs_scrub = has_swept_anything || (!is_small && zeroing_has_credit());
  if (span && !(is_small && needs_scrub)) pages_zero_garbage(unit_number(span->start), span->units);
  lock_release(&pages_lock);
  /* A freed array of pointers shows at the start of each unit that it covered. */
  if (span && !is_zero)
    span->needs_scrub =
        needs_scrub || zeroing_is_needed(range_of((void *)span->start, CACHE_LINE_BYTES));
  return span;
}

enum heap_status central_claim(unsigned size_class, struct claim *claim, bool overdraw) {
  if (!overdraw && budget_is_spent(0)) return HEAP_BUDGET_SPENT;
  struct size_class_spans *spans = &classes[size_class];
  lock_acquire(&spans->lock);
  end_claim(claim);
  struct span *span = spans->partial.first ? spans->partial.first : spans->swept.first;
  if (!span && swept_span_bytes) {
    lock_release(&spans->lock);
    central_release_swept(class_span_units(size_class) * UNIT_BYTES);
    lock_acquire(&spans->lock);
  }
  if (!span) span = create(size_class);
  if (span) begin_claim(claim, span);
  lock_release(&spans->lock);
  return span ? HEAP_DONE : HEAP_NO_MEMORY;
}

void central_unclaim(struct claim *claim) {
  if (!claim->span) return;
  struct lock *lock = &classes[claim->span->size_class].lock;
  lock_acquire(lock);
  end_claim(claim);
  lock_release(lock);
}

void central_release(unsigned size_class, const struct slot *slots, size_t count) {
  lock_acquire(&classes[size_class].lock);
  for (size_t at = 0; at < count;) {
    struct span *span = span_at((uintptr_t)slots[at].block);
    const uint8_t *states = span->states;
    size_t capacity = span->capacity;
    size_t first = at;
    do state_store(slots[at++].state, BLOCK_FREE);
    while (at < count && (size_t)(slots[at].state - states) < capacity);
    add_available(span, at - first, false);
  }
  budget_refund(count * class_block_size(size_class));
  lock_release(&classes[size_class].lock);
}

bool central_request_zeroing(struct block block) {
  if (block.span->size_class == LARGE_CLASS || !zeroing_has_credit()) return false;
  /* A block with whole pages may have some that cannot be read now. It is examined when claimed. */
  if (block.span->block_size <= SCRUB_LIMIT && !zeroing_is_needed(block_range(block))) return false;
  __atomic_store_n(&block.span->needs_scrub, true, __ATOMIC_RELAXED);
  return true;
}

void central_release_swept(size_t wanted) {
  size_t released = 0;
  for (unsigned i = 0; i < CLASS_COUNT && swept_span_bytes && released < wanted; i++) {
    if (!__atomic_load_n(&classes[i].swept.first, __ATOMIC_RELAXED)) continue;
    lock_acquire(&classes[i].lock);
    for (struct span *span; released < wanted && (span = classes[i].swept.last);) {
      released += span_bytes(span);
      destroy(span);
    }
    lock_release(&classes[i].lock);
  }
}

static void rescue_block(struct span *span, size_t index, void *unused) {
  (void)unused;
  state_store(&span->states[index], BLOCK_LIVE);
  span->available--;
  budget_charge(span->block_size);
}

void central_rescue_swept(void) {
  central_lock_all();
  lock_acquire(&pages_lock);
  for (struct span *span = NULL; (span = span_after(span));) {
    if (span->size_class == LARGE_CLASS || span->is_claimed) continue;
    unlist(span);
    span_each_block(span, UINT8_MAX, BLOCK_SWEPT, rescue_block, NULL);
    list_if_worth_claiming(span, false);
  }
  lock_release(&pages_lock);
  central_unlock_all();
}

bool central_locks_come_free(void) {
  for (unsigned i = 0; i < CLASS_COUNT; i++)
    if (!lock_comes_free(&classes[i].lock)) return false;
  return true;
}

void central_lock_all(void) {
  for (unsigned i = 0; i < CLASS_COUNT; i++) lock_acquire(&classes[i].lock);
}

void central_unlock_all(void) {
  for (unsigned i = 0; i < CLASS_COUNT; i++) lock_release(&classes[i].lock);
}

void central_add_swept(struct span *span, size_t count) {
  has_swept_anything = span->needs_scrub = true;
  zeroing_earn_credit(count * span->block_size);
  span->available += (uint32_t)count;
  if (span->is_claimed) return;
  if (span->available < span->capacity) {
    list_if_worth_claiming(span, false);
    return;
  }
  span_enlist(span, &classes[span->size_class].swept, false);
  swept_span_bytes += span_bytes(span);
}

size_t central_shed_swept(size_t keep) {
  for (unsigned i = 0; i < CLASS_COUNT; i++) {
    for (struct span *span; swept_span_bytes > keep && (span = classes[i].swept.last);)
      destroy_locked(span);
  }
  return swept_span_bytes;
}
