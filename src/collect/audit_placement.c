#include "collect/audit_placement.h"

#include "heap/central.h"
#include "sites/recursion.h"

/* From this size up, rounding to pages adds at most a quarter, so every block is isolated. */
#define ALWAYS_ISOLATED_BYTES (16 * KIB)

/* The padding up to which groups also get a sample, or any number of blocks if they need that. */
#define SAMPLE_PADDING_LIMIT (32 * MIB)

/* A group gets dedicated spans once it has this much outstanding. */
#define MIN_ACCUMULATED_BYTES (2 * KIB)
#define DEDICATED_ALLOWANCE_BYTES (256 * KIB)

enum {
  /* A dangling pointer to a recently freed block would keep that block's next occupant reachable,
   * and so hide a group's only block. So a group's first blocks come from new spans. */
  FIRST_BLOCK_COUNT = 4,
  /* Allocation number N of a group is sampled with a probability of SAMPLE_FACTOR / N. */
  SAMPLE_FACTOR = 32,
  CURSOR_SET_COUNT = 256,
  CURSORS_PER_SET = 4,
};

/* The quota shrinks as padding grows, so that groups that appear late still get a block. */
static const struct {
  size_t padding_limit;
  uint32_t isolated_count;
} quotas[] = {{8 * MIB, 128}, {32 * MIB, 16}, {64 * MIB, 4}, {128 * MIB, 1}};

/* One for each stack. The counts are kept in the record of the stack that represents the group. */
struct stack_record {
  _Atomic uint32_t group; /* 0 until registered. */
  _Atomic uint32_t isolated_count;
  _Atomic size_t allocation_count;
  _Atomic size_t outstanding_bytes;
  _Atomic size_t dedicated_bytes;  /* Of all spans ever created for it. */
  _Atomic ptrdiff_t watch_deficit; /* Positive if over a quarter of its garbage is not watched. */
};

/* The slots of `span` from `next_index` on are CACHED, which keeps the span in existence. */
struct cursor {
  struct span *span; /* NULL if the cursor is unused. */
  uint32_t group;    /* SITE_UNKNOWN for AUDIT_PLACEMENT_FIRST. */
  uint32_t next_index;
};

static struct region stack_records = {.limit = 16 * GIB};
static _Atomic size_t stack_record_count;
static _Atomic size_t padding_bytes;
static struct cursor cursors[CURSOR_SET_COUNT][CURSORS_PER_SET];

static struct stack_record *find_record(uint32_t site) {
  size_t stack = site >> SITE_ALLOCATOR_BITS;
  return stack < stack_record_count ? (struct stack_record *)stack_records.base + stack : NULL;
}

static struct stack_record *find_group_record(uint32_t site) {
  const struct stack_record *record = find_record(site);
  return record && record->group ? find_record(record->group) : NULL;
}

/* A site without frames stands for unrelated callers, and has no group. */
static bool has_frames(uint32_t site) { return site >> SITE_ALLOCATOR_BITS; }

bool audit_placement_is_registered(uint32_t site) {
  return !has_frames(site) || find_group_record(site);
}

uint32_t audit_placement_get_group(uint32_t site) {
  const struct stack_record *record = find_record(site);
  if (!record || !record->group) return site;
  return record->group - site_allocator(record->group) + site_allocator(site);
}

bool audit_placement_register(uint32_t site) {
  if (audit_placement_is_registered(site)) return false;
  uint32_t group = recursion_fold(site);
  size_t count = (max_size(site, group) >> SITE_ALLOCATOR_BITS) + 1;
  if (!region_reserve(&stack_records, count * sizeof(struct stack_record))) return false;
  stack_record_count = stack_records.mapped / sizeof(struct stack_record);
  find_record(site)->group = group;
  return !find_record(group)->allocation_count;
}

static uint32_t get_isolation_quota(void) {
  for (size_t i = 0; i < COUNT_OF(quotas); i++)
    if (padding_bytes < quotas[i].padding_limit) return quotas[i].isolated_count;
  return 0;
}

/* By a hash, because a fixed stride could fall in step with the program's own pattern. */
static bool is_sampled(size_t allocation_count) {
  return (allocation_count * HASH_MULTIPLIER >> 32) * allocation_count >> 32 < SAMPLE_FACTOR;
}

enum audit_placement audit_placement_choose(uint32_t site, size_t size) {
  const struct stack_record *group = find_group_record(site);
  if (!group || size >= CLASS_REQUEST_LIMIT) return AUDIT_PLACEMENT_SHARED;
  if (size >= ALWAYS_ISOLATED_BYTES) return AUDIT_PLACEMENT_ISOLATED;
  if (group->isolated_count < get_isolation_quota())
    return group->allocation_count < FIRST_BLOCK_COUNT ? AUDIT_PLACEMENT_FIRST
                                                       : AUDIT_PLACEMENT_ISOLATED;
  if (padding_bytes < SAMPLE_PADDING_LIMIT &&
      (group->watch_deficit > 0 || is_sampled(group->allocation_count)))
    return AUDIT_PLACEMENT_ISOLATED;
  size_t outstanding = group->outstanding_bytes;
  /* Twice the allowance, so that a span that was created within the limit can also be used up. */
  return outstanding >= MIN_ACCUMULATED_BYTES &&
                 group->dedicated_bytes <= 2 * (outstanding + DEDICATED_ALLOWANCE_BYTES)
             ? AUDIT_PLACEMENT_DEDICATED
             : AUDIT_PLACEMENT_SHARED;
}

/* `sign` is 1, or SIZE_MAX to subtract. */
static void count_outstanding(struct stack_record *group, struct block block, size_t sign) {
  size_t size = block_requested_size(block);
  group->outstanding_bytes += sign * (size + BLOCK_ALIGNMENT);
  if (!audit_placement_is_isolated(block) || size >= ALWAYS_ISOLATED_BYTES) return;
  group->isolated_count += (uint32_t)sign;
  padding_bytes += sign * (block.span->block_size - size);
}

void audit_placement_count_allocation(struct block block) {
  struct stack_record *group = find_group_record(block_site(block));
  if (!group) return;
  group->allocation_count++;
  count_outstanding(group, block, 1);
}

void audit_placement_count_release(struct block block) {
  struct stack_record *group = find_group_record(block_site(block));
  /* A block that was allocated while its site could not be registered was never counted. */
  if (group && group->outstanding_bytes > block_requested_size(block))
    count_outstanding(group, block, SIZE_MAX);
}

size_t audit_placement_get_padding(void) { return padding_bytes; }

void audit_placement_count_unreachable(struct block block, bool is_watched) {
  struct stack_record *group = find_group_record(block_site(block));
  if (group) group->watch_deficit += is_watched ? -1 : 3;
}

static struct slot take_slot(struct cursor *cursor) {
  struct block block = {cursor->span, cursor->next_index++};
  if (cursor->next_index == block.span->capacity) cursor->span = NULL;
  return (struct slot){(void *)block_range(block).start, block_state(block)};
}

static void release_cursor(struct cursor *cursor) {
  while (cursor->span) {
    unsigned size_class = cursor->span->size_class;
    struct slot slot = take_slot(cursor);
    central_release(size_class, &slot, 1);
  }
}

/* Returns the cursor for `group` and `size_class`, or else one to replace. */
static struct cursor *find_cursor(uint32_t group, unsigned size_class) {
  static unsigned eviction_count;
  uint64_t hash = ((uint64_t)group * CLASS_COUNT + size_class) * HASH_MULTIPLIER;
  struct cursor *set = cursors[(hash >> 32) % CURSOR_SET_COUNT];
  struct cursor *unused = NULL;
  for (struct cursor *cursor = set; cursor < set + CURSORS_PER_SET; cursor++) {
    if (!cursor->span)
      unused = cursor;
    else if (cursor->group == group && cursor->span->size_class == size_class)
      return cursor;
  }
  return unused ? unused : &set[eviction_count++ % CURSORS_PER_SET];
}

/* The span is on no list until the program frees one of its blocks. */
static struct span *create_cached_span(unsigned size_class) {
  bool is_zero = false;
  lock_acquire(&pages_lock);
  struct span *span = span_create(size_class, class_span_units(size_class), UNIT_BYTES, &is_zero);
  if (span) {
    memset(span->states, BLOCK_CACHED, span->capacity);
    span->available = 0;
    budget_charge(span->capacity * span->block_size);
  }
  lock_release(&pages_lock);
  return span;
}

void *audit_placement_allocate(enum audit_placement placement, uint32_t site, unsigned size_class) {
  bool is_dedicated = placement == AUDIT_PLACEMENT_DEDICATED;
  uint32_t group = is_dedicated ? audit_placement_get_group(site) : SITE_UNKNOWN;
  struct cursor *cursor = find_cursor(group, size_class);
  if (!cursor->span || cursor->group != group || cursor->span->size_class != size_class) {
    struct stack_record *record = find_group_record(site);
    if (is_dedicated &&
        record->dedicated_bytes > 2 * record->outstanding_bytes + DEDICATED_ALLOWANCE_BYTES)
      return NULL;
    release_cursor(cursor);
    *cursor = (struct cursor){create_cached_span(size_class), group, 0};
    if (!cursor->span) return NULL;
    if (is_dedicated) record->dedicated_bytes += range_size(span_range(cursor->span));
  }
  struct slot slot = take_slot(cursor);
  return memset(slot_hand_over(&slot), 0, class_block_size(size_class));
}

static void close_page(struct cursor *cursor) {
  const struct span *span = cursor->span;
  if (!span || span->states[cursor->next_index - 1] != BLOCK_PROBATION) return;
  uintptr_t page_end = align_up(span_block(span, cursor->next_index).start, PAGE_BYTES);
  while (cursor->span && span_block(span, cursor->next_index).start < page_end) {
    state_store(take_slot(cursor).state, BLOCK_ABSENT);
    budget_refund(span->block_size);
  }
}

void audit_placement_close_pages(void) {
  for (size_t set = 0; set < CURSOR_SET_COUNT; set++)
    for (size_t i = 0; i < CURSORS_PER_SET; i++) close_page(&cursors[set][i]);
}
