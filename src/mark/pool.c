#include "mark/pool.h"

#include "heap/block.h"
#include "os/crew.h"

/* Long ranges go out in parts, so that all markers can help with one. A large block may be mostly
 * untouched, and each part costs a question to the kernel, so its parts are longer. */
#define ROOT_PART_BYTES (128 * KIB)
#define LARGE_PART_BYTES (2 * MIB)
enum { MOST_PARTS_OF_A_BLOCK = 256, MOST_DONATED = 1024 };

/* Written under the lock. Atomic fields are also read without it. */
static struct {
  _Alignas(CACHE_LINE_BYTES) struct lock lock;
  const struct root *next_root;
  const struct root *roots_end;
  uintptr_t root_done; /* Within next_root. */
  struct span *grey_spans;
  uintptr_t large_done; /* Within `large`. */
  struct span *large;
  size_t donated;
  _Atomic unsigned busy;
  _Atomic unsigned markers;
  _Atomic bool has_work;
  uintptr_t edges[MOST_DONATED];
} pool;

static void unlock(void) {
  bool has_work = pool.donated || pool.large || pool.grey_spans || pool.next_root < pool.roots_end;
  atomic_store_explicit(&pool.has_work, has_work, memory_order_relaxed);
  lock_release(&pool.lock);
}

void pool_begin(const struct root *roots, size_t count) {
  lock_acquire(&pool.lock);
  pool.next_root = roots;
  pool.roots_end = roots + count;
  pool.root_done = 0;
  pool.busy = pool.markers = 0;
  unlock();
}

void pool_join(void) {
  pool.markers++;
  pool.busy++;
}

static void list_grey(struct span *span) {
  if (atomic_exchange(&span->is_grey, true)) return;
  lock_acquire(&pool.lock);
  span->next_grey = pool.grey_spans;
  pool.grey_spans = span;
  unlock();
}

void pool_shade(uintptr_t address) {
  struct block block = block_at(address);
  uint8_t state = block.span ? state_load(block_state(block)) : BLOCK_ABSENT;
  if (!state_is_white(state)) return;
  state_store(block_state(block), state | STATE_COLOUR);
  list_grey(block.span);
}

void pool_shade_all(struct span *span, uint8_t state) {
  lanes any = {0};
  for (size_t at = 0; at < span->capacity; at += LANE_COUNT) {
    lanes states = lanes_load(span->states + at);
    lanes matches = states == (int8_t)state;
    lanes_store(span->states + at, states | (matches & (int8_t)STATE_COLOUR));
    any |= matches;
  }
  if (lanes_to_bits(any)) list_grey(span);
}

bool pool_has_work(void) { return pool.has_work; }
bool pool_is_starved(void) { return pool.busy < pool.markers && !pool.has_work; }

void pool_donate(struct marker *marker) {
  size_t held = (size_t)(marker->top - marker->edges);
  lock_acquire(&pool.lock);
  size_t count = pool.donated ? 0 : min_size(held / 2, MOST_DONATED);
  memcpy(pool.edges, marker->edges, count * sizeof *pool.edges);
  pool.donated += count;
  unlock();
  marker->top -= count;
  memmove(marker->edges, marker->edges + count, (held - count) * sizeof *marker->edges);
}

/* The next `length` bytes of `whole`, with the word before them, which a pointer may begin in. */
static struct range next_part(struct range whole, uintptr_t *done, size_t length) {
  struct range part = {*done ? *done - sizeof(uintptr_t) : whole.start, 0};
  part.end = min_size(align_down(max_size(*done, whole.start) + length, PAGE_BYTES), whole.end);
  *done = part.end == whole.end ? 0 : part.end;
  return part;
}

static struct work take_large_part(void) {
  struct span *span = pool.large;
  size_t length = max_size(LARGE_PART_BYTES, span->block_size / MOST_PARTS_OF_A_BLOCK);
  struct range part = next_part(span_range(span), &pool.large_done, length);
  if (!pool.large_done) pool.large = NULL;
  return (struct work){SCAN_LARGE_PART, part, span};
}

static struct work take_grey_span(void) {
  struct span *span = pool.grey_spans;
  pool.grey_spans = span->next_grey;
  /* An exchange, so that the states are read only afterwards. */
  atomic_exchange(&span->is_grey, false);
  if (span->size_class != LARGE_CLASS) return (struct work){SCAN_GREY_BLOCKS, {0, 0}, span};
  state_store(span->states, state_load(span->states) & ~(unsigned)STATE_UNSCANNED);
  pool.large = span;
  return take_large_part();
}

static struct work take(struct marker *marker) {
  if (pool.donated) {
    /* Leave some for the others who wait. */
    size_t count = pool.markers - pool.busy > 0 ? (pool.donated + 1) / 2 : pool.donated;
    pool.donated -= count;
    memcpy(marker->top, pool.edges + pool.donated, count * sizeof *pool.edges);
    /* The pool is scanned with the program's variables. */
    memset(pool.edges + pool.donated, 0, count * sizeof *pool.edges);
    marker->top += count;
    return (struct work){.kind = SCAN_EDGES};
  }
  if (pool.large) return take_large_part();
  if (pool.grey_spans) return take_grey_span();
  struct range part = next_part(pool.next_root->range, &pool.root_done, ROOT_PART_BYTES);
  bool is_ambiguous = root_is_ambiguous(pool.next_root);
  if (!pool.root_done) pool.next_root++;
  return (struct work){is_ambiguous ? SCAN_AMBIGUOUS_ROOT : SCAN_ROOT, part, NULL};
}

/* Only a busy marker adds work, so once none is busy and none is left, that is final. */
bool pool_take(struct marker *marker, struct work *work) {
  lock_acquire(&pool.lock);
  while (!pool.has_work) {
    bool is_over = --pool.busy == 0;
    lock_release(&pool.lock);
    for (unsigned spins = 0; !is_over && !pool.has_work; is_over = pool.busy == 0)
      crew_wait(&spins);
    if (is_over) return false;
    lock_acquire(&pool.lock);
    pool.busy++;
  }
  *work = take(marker);
  unlock();
  return true;
}
