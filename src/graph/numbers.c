#include "graph/numbers.h"

#include "graph/batch.h"
#include "os/region.h"

#define SINK_BYTES MIB

/* One for each group of a span's states: a quarter of a byte for each block. */
struct group {
  uint64_t numbered;
  uint64_t first;
};

static struct region groups = {.limit = 256 * GIB};
static struct region groups_by_unit = {.limit = HEAP_LIMIT_UNITS * sizeof(struct group *)};

static struct group **groups_of(const struct span *span) {
  return (struct group **)groups_by_unit.base + unit_number(span->start);
}

static uint64_t programs_blocks(struct span *span, size_t first) {
  return states_matching(span->states + first, BLOCK_LIVE, BLOCK_LIVE) &
         ~states_matching(span->states + first, UINT8_MAX, BLOCK_HELD);
}

size_t numbers_assign(void) {
  if (!region_append(&groups_by_unit, (unit_count() + 1) * sizeof(struct group *))) return SIZE_MAX;
  size_t count = 0;
  for (struct span *span = NULL; (span = span_after(span));) {
    struct group *group = *groups_of(span) =
        region_append(&groups, span_state_count(span) / STATE_GROUP * sizeof *group);
    if (!group) return SIZE_MAX;
    for (size_t first = 0; first < span->capacity; first += STATE_GROUP, group++) {
      *group = (struct group){programs_blocks(span, first), count};
      count += (size_t)__builtin_popcountll(group->numbered);
    }
  }
  return count;
}

void numbers_release(void) {
  region_reset(&groups, 0);
  region_reset(&groups_by_unit, 0);
}

void numbered_each(block_visitor *visit, void *context) {
  for (struct span *span = NULL; (span = span_after(span));) {
    const struct group *group = *groups_of(span);
    for (size_t first = 0; first < span->capacity; first += STATE_GROUP, group++)
      for (uint64_t bits = group->numbered; bits; bits &= bits - 1)
        visit(span, first + lowest_bit(bits), context);
  }
}

static void add_record(struct numbers *numbers) {
  if (!numbers->record.size) return;
  batch_add(RECORD_NUMBERS, &numbers->record, sizeof(struct record_numbers) + numbers->record.size);
  numbers->record.size = 0;
  if (numbers->sink && range_size(batch_records()) >= SINK_BYTES) {
    numbers->sink(batch_records());
    batch_drop_records();
  }
}

void numbers_put(struct numbers *numbers, uint64_t number) {
  if (numbers->record.size > sizeof numbers->record.bytes - NUMBER_MOST_BYTES) add_record(numbers);
  size_t size = numbers->record.size;
  for (; number >= NUMBER_CONTINUES; number >>= NUMBER_DIGIT_BITS)
    numbers->record.bytes[size++] = (uint8_t)(number | NUMBER_CONTINUES);
  numbers->record.bytes[size] = (uint8_t)number;
  numbers->record.size = size + 1;
}

void numbers_put_step(struct numbers *numbers, uint64_t *last, uint64_t value) {
  numbers_put(numbers, step_between(*last, value));
  *last = value;
}

void numbers_put_target(uintptr_t address, void *context) {
  struct numbers *numbers = context;
  struct block block = block_at(address);
  if (!block.span) return;
  const struct group *group = *groups_of(block.span) + block.index / STATE_GROUP;
  uint64_t bit = UINT64_C(1) << block.index % STATE_GROUP;
  if (!(group->numbered & bit)) return;
  uint64_t target = group->first + (uint64_t)__builtin_popcountll(group->numbered & (bit - 1));
  numbers_put(numbers, step_between(numbers->last_target, target) + 1);
  numbers->last_target = target;
}

void numbers_finish(struct numbers *numbers) {
  add_record(numbers);
  numbers->last_target = 0;
}
