#include "collect/word_count.h"

#include "collect/site_table.h"
#include "heap/contents.h"
#include "heap/site_blocks.h"
#include "os/symbols.h"

enum {
  FILTER_BITS = 8,
  /* Programs point past a header of this size, and into blocks of this size that they divide. */
  HEADER_BYTES = 16,
  MIN_ARENA_BYTES = 1024,
  /* A hidden table of handles is a few blocks. More are likelier to be the hidden data itself. */
  MAX_HIDDEN_TABLE_COUNT = 64,
};

/* The bits in which the addresses of neighbouring blocks agree. */
#define OUTER_BITS (~(uint64_t)UINT32_MAX | (BLOCK_ALIGNMENT - 1))

/* Recently seen words, so that a fill pattern or a tag counts about once. Unlike a cardinality
 * sketch it has no random error, which would drown the few handles of large blocks. It is emptied
 * for each span, so that a count does not depend on which crew member took which. */
struct word_filter {
  uint64_t by_value[1 << FILTER_BITS];
  uint64_t by_outer_bits[1 << FILTER_BITS];
};

struct counting {
  struct word_filter filter;
  struct word_counter *counter;
  size_t pending_count; /* Not yet added to `counter`. */
};

static ALWAYS_INLINE size_t get_filter_index(uint64_t key) {
  return key * HASH_MULTIPLIER >> (64 - FILTER_BITS);
}

/* Any other address in the heap may be that of a hidden block plus a constant. */
static ALWAYS_INLINE bool is_plain_pointer(const struct heap_map *heap, uint64_t word) {
  if (word - heap->base >= heap->extent) return false;
  const struct unit *unit = &heap->units[(word - heap->base) / UNIT_BYTES];
  if (LIKELY(unit_position(unit, word).starts_class_block)) return true;
  if (unit->block_size < MIN_ARENA_BYTES)
    return unit_position(unit, word - HEADER_BYTES).starts_class_block;
  const struct span *span = span_at(word);
  return span &&
         (!span->has_unconfirmed || (word - span->start) % span->block_size <= HEADER_BYTES);
}

/* A word that differs from a recent one as one address does from another counts twice. Adding and
 * XORing give such words, so handles also show as growth when they overwrite other distinct values.
 */
static size_t count_words(struct word_filter *restrict filter, struct range range) {
  const struct heap_map heap = heap_map;
  const uint64_t *end = (const uint64_t *)align_down(range.end, sizeof *end);
  size_t count = 0;
  for (const uint64_t *at = (const uint64_t *)align_up(range.start, sizeof *at); at < end; at++) {
    uint64_t word = *at;
    uint64_t *seen = &filter->by_value[get_filter_index(word)];
    if (!word || *seen == word || is_plain_pointer(&heap, word)) continue;
    *seen = word;
    uint64_t outer_bits = word & OUTER_BITS;
    uint64_t *similar = &filter->by_outer_bits[get_filter_index(outer_bits)];
    count += 1U + ((*similar == outer_bits) & (word > UINT32_MAX));
    *similar = outer_bits;
  }
  return count;
}

static void select_counter(struct counting *counting, struct word_counter *counter) {
  if (counter == counting->counter) return;
  if (counting->counter) site_table_add(&counting->counter->count, counting->pending_count);
  counting->counter = counter;
  counting->pending_count = 0;
}

static void count_range(struct range range, void *context) {
  struct counting *counting = context;
  counting->pending_count += count_words(&counting->filter, range);
}

/* A filter for each page, so that one page's count does not vary with another's contents. */
static void count_page(struct range page, void *unused) {
  (void)unused;
  size_t index = page.start / PAGE_BYTES % PAGE_COUNTER_COUNT;
  site_table_add(&site_table->page_words[index].count, count_words(&(struct word_filter){0}, page));
}

static void count_blocks(struct counting *counting, const struct span *span, size_t group,
                         struct site_blocks blocks) {
  /* Untagged blocks have nothing in common. */
  bool is_tagged = blocks.site != SITE_ID_NONE;
  if (is_tagged) select_counter(counting, &site_table_get_record(blocks.site)->words);
  while (blocks.blocks) {
    struct range run = span_blocks(span, group, take_bit_run(&blocks.blocks));
    if (is_tagged && contents_are_plain(span))
      count_range(run, counting);
    else
      contents_visit_pages(span, run, is_tagged ? count_range : count_page, counting);
  }
}

static bool may_be_hidden_table(site_id site) {
  const struct site_record *record = site_table_get_record(site);
  return site_status_is_veto(record->status) &&
         (site == SITE_ID_NONE || record->sample.unreachable_count <= MAX_HIDDEN_TABLE_COUNT);
}

static void count_span(struct span *span, void *unused) {
  (void)unused;
  struct counting counting = {0};
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    const uint8_t *states = span->states + group;
    uint64_t live = states_find_reachable(states) |
                    states_matching(states, UINT8_MAX, BLOCK_KEPT | STATE_REACHED);
    while (live) count_blocks(&counting, span, group, site_blocks_take(states, &live));
    for (uint64_t rest = span->has_unconfirmed ? states_find_unreachable(states) : 0; rest;) {
      struct site_blocks blocks = site_blocks_take(states, &rest);
      if (may_be_hidden_table(blocks.site)) count_blocks(&counting, span, group, blocks);
    }
  }
  select_counter(&counting, NULL);
}

void word_count_run(struct root_set roots) {
  spans_share_out(count_span, NULL);
  /* Gleaner's own statistics change with every collection. */
  struct range own = symbols_get_own_library();
  own.end = align_up(own.end, PAGE_BYTES);
  for (const struct root *root = roots.roots; root < roots.roots + roots.count; root++) {
    if (root_is_ambiguous(root) || root->kind == ROOT_REGISTERS) continue;
    struct range below = range_intersection(root->range, (struct range){0, own.start});
    struct range above = range_intersection(root->range, (struct range){own.end, UINTPTR_MAX});
    contents_visit_readable_pages(below, count_page, NULL);
    contents_visit_readable_pages(above, count_page, NULL);
  }
}
