#include "mark/deferred.h"

#include "mark/pool.h"

#define RETAINED_LIST_BYTES (64 * KIB)

_Static_assert(sizeof(struct reference) == sizeof(uint64_t),
               "a marker buffers references as words");

static struct lock lock;
static struct region references = {.limit = 64 * GIB};

static size_t get_count(void) { return references.used / sizeof(struct reference); }

static void shade_references(const void *list, size_t count) {
  for (size_t i = 0; i < count; i++) {
    struct reference reference;
    memcpy(&reference, (const char *)list + i * sizeof reference, sizeof reference);
    pool_shade(reference.address);
  }
}

static void flush_buffer(struct marker *marker) {
  size_t bytes = marker->deferred_count * sizeof(struct reference);
  lock_acquire(&lock);
  void *destination = region_append(&references, bytes);
  lock_release(&lock);
  if (destination)
    memcpy(destination, marker->deferred, bytes);
  else
    shade_references(marker->deferred, marker->deferred_count);
  marker->deferred_count = 0;
}

static uint8_t get_state(struct block block) {
  return block.span ? state_load(block_state(block)) : BLOCK_ABSENT;
}

static void append_reference(struct marker *marker, struct reference reference) {
  memcpy(&marker->deferred[marker->deferred_count++], &reference, sizeof reference);
  if (marker->deferred_count == DEFERRED_BUFFER_CAPACITY) flush_buffer(marker);
}

void deferred_add(struct marker *marker, struct reference reference) {
  if (state_is_white(get_state(block_at(reference.address)))) append_reference(marker, reference);
}

void deferred_add_or_shade(struct marker *marker, uintptr_t address) {
  if (get_state(block_at(address)) == deferred_get_state(marker))
    append_reference(marker, reference_create(address, 0, REFERENCE_UNLIMITED));
  else
    pool_shade(address);
}

uintptr_t deferred_find_adjacent(const struct marker *marker, uintptr_t address) {
  _Static_assert((size_t)ADJACENT_BYTES == BLOCK_ALIGNMENT,
                 "only one block can start in that range");
  if (!marker->policy.decodes_pointers || !marker->policy.defers_ambiguous) return 0;
  uintptr_t start = align_up(address + 1, BLOCK_ALIGNMENT);
  struct block block = block_at(start);
  if (!state_is_white(get_state(block)) || block_range(block).start != start) return 0;
  /* An element is smaller than its block, so the start of a 16-byte neighbour does not count. */
  return start - address < block.span->block_size ? start : 0;
}

void deferred_add_adjacent(struct marker *marker, uintptr_t address) {
  uintptr_t start = deferred_find_adjacent(marker, address);
  if (start)
    append_reference(marker, reference_create(start, ADJACENT_START_DEPTH, REFERENCE_ADJACENT));
}

size_t deferred_flush(struct marker *marker) {
  if (marker->deferred_count) flush_buffer(marker);
  return get_count();
}

struct reference deferred_get(size_t index) {
  return ((const struct reference *)references.base)[index];
}

void deferred_truncate(size_t count) { references.used = count * sizeof(struct reference); }
void deferred_shade_all(void) { shade_references(references.base, get_count()); }
void deferred_clear(void) { region_reset(&references, RETAINED_LIST_BYTES); }
