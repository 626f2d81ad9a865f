#include "mark/candidates.h"

#include "mark/deferred.h"
#include "os/fault.h"

enum {
  CONTEXT_BYTES = 256, /* On each side. */
  /* Of that many random bytes about 160 are distinct, and of base64 at most 65. */
  MIN_RANDOM_BYTE_VALUES = 72,
  /* In a large heap, chance often puts one other candidate in the context, and seldom two. */
  MAX_ACCIDENTAL_NEIGHBOUR_COUNT = 1,
  MIN_REAL_NEIGHBOUR_COUNT = 3,
  /* Accidental hits are spread evenly over a block, and real pointers are near its start. */
  MAX_ACCIDENTAL_OFFSET = 1024,
};

#define UNTAGGED_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)
#define QUIET_NAN_BITS UINT64_C(0x7ff8000000000000)

/* In ascending order. */
enum confidence { CONFIDENCE_ACCIDENTAL, CONFIDENCE_AMBIGUOUS, CONFIDENCE_REAL };

struct context {
  uint64_t before[CONTEXT_BYTES / sizeof(uint64_t)];
  uint64_t candidate;
  uint64_t after[CONTEXT_BYTES / sizeof(uint64_t)];
};

/* What cannot be read stays zero. */
static void read_context(struct context *context, uintptr_t location) {
  struct range range = range_of((const char *)location - CONTEXT_BYTES, sizeof *context);
  size_t first_size = min_size(PAGE_BYTES - range.start % PAGE_BYTES, sizeof *context);
  *context = (struct context){0};
  fault_copy(context, (const void *)range.start, first_size);
  if (first_size < sizeof *context)
    fault_copy((char *)context + first_size, (const char *)range.start + first_size,
               sizeof *context - first_size);
}

/* Words that could be plain pointers or counters are left out: their low bytes vary too. */
static bool is_random(const uint64_t words[CONTEXT_BYTES / sizeof(uint64_t)]) {
  bool is_seen[UINT8_MAX + 1] = {false};
  for (size_t i = 0; i < CONTEXT_BYTES / sizeof *words; i++)
    for (uint64_t word = words[i] > ADDRESS_MASK ? words[i] : 0; word; word >>= 8)
      is_seen[word & UINT8_MAX] = true;
  unsigned value_count = 0;
  for (size_t value = 0; value <= UINT8_MAX; value++) value_count += is_seen[value];
  return value_count >= MIN_RANDOM_BYTE_VALUES;
}

/* Aligned words without a tag are left out: they say nothing about the form of the candidate. */
static size_t count_neighbours(const struct context *context, uintptr_t location) {
  size_t count = 0;
  for (size_t offset = 0; offset + sizeof(uint64_t) <= sizeof *context; offset++) {
    uint64_t word;
    memcpy(&word, (const char *)context + offset, sizeof word);
    count += offset != CONTEXT_BYTES && heap_covers(word & UNTAGGED_MASK) &&
             (word > UNTAGGED_MASK || (location + offset) % sizeof word);
  }
  return count;
}

static enum confidence judge_location(uintptr_t location) {
  struct context context;
  read_context(&context, location);
  unsigned random_side_count = (unsigned)is_random(context.before) + is_random(context.after);
  if (!random_side_count) return CONFIDENCE_REAL;
  size_t neighbour_count = count_neighbours(&context, location);
  if (neighbour_count >= MIN_REAL_NEIGHBOUR_COUNT) return CONFIDENCE_REAL;
  bool is_packed_pointer = context.candidate <= UNTAGGED_MASK;
  bool is_nan_box = (context.candidate & QUIET_NAN_BITS) == QUIET_NAN_BITS;
  return random_side_count == 2 && neighbour_count <= MAX_ACCIDENTAL_NEIGHBOUR_COUNT &&
                 !is_packed_pointer && !is_nan_box
             ? CONFIDENCE_ACCIDENTAL
             : CONFIDENCE_AMBIGUOUS;
}

/* The scanner does not record where an edge was, so this takes the best of its occurrences. */
static enum confidence judge_edge(const struct marker *marker, uintptr_t edge,
                                  struct range source) {
  const char *end = (const char *)source.end;
  const char *found = memmem((const char *)source.start, range_size(source), &edge, ADDRESS_BYTES);
  enum confidence best = found ? CONFIDENCE_ACCIDENTAL : CONFIDENCE_REAL;
  while (found && best != CONFIDENCE_REAL) {
    enum confidence confidence = judge_location((uintptr_t)found + marker->source_offset);
    if (confidence > best) best = confidence;
    found = memmem(found + 1, (size_t)(end - found - 1), &edge, ADDRESS_BYTES);
  }
  return best;
}

/* Returns true if the edge was deferred or discarded. */
static bool try_defer(struct marker *marker, uintptr_t edge, struct range source) {
  uintptr_t address = edge & UNTAGGED_MASK;
  struct block block = block_at(address);
  enum confidence confidence = judge_edge(marker, edge, source);
  if (confidence == CONFIDENCE_REAL) return false;
  bool is_accidental = confidence == CONFIDENCE_ACCIDENTAL;
  if (block.span && (!is_accidental || address - block_range(block).start < MAX_ACCIDENTAL_OFFSET))
    deferred_add(
        marker,
        reference_create(address, 0, is_accidental ? REFERENCE_ACCIDENTAL : REFERENCE_UNLIMITED));
  if (!is_accidental) deferred_add_adjacent(marker, address);
  return true;
}

uintptr_t *candidates_resolve(struct marker *marker, uintptr_t *first, const uintptr_t *top,
                              struct range source) {
  uintptr_t *kept = first;
  for (const uintptr_t *edge = first; edge < top; edge++) {
    uintptr_t address = *edge & UNTAGGED_MASK;
    if (!heap_covers(address)) continue;
    if (marker->policy.ignores_padding && address_is_in_padding(address)) continue;
    if (address != *edge) {
      bool is_examined = !range_is_empty(source) && candidates_need_source(marker);
      if (is_examined && marker->scanned >= marker->dense_run_end) marker->dense_tag_count = 0;
      marker->dense_tag_count++;
      marker->dense_run_end = marker->scanned + MAX_DENSE_GAP_BYTES;
      if (is_examined && try_defer(marker, *edge, source)) continue;
      marker->has_kept_tag = true;
    }
    *kept++ = address;
  }
  return kept;
}
