#include "graph/lost.h"

#include "graph/batch.h"
#include "graph/origin.h"
#include "graph/structures.h"
#include "graph/tally.h"
#include "mark/pointers.h"

#define MOST_WORDS ((size_t)UINT32_MAX * sizeof(uint32_t))

/* Lost blocks are numbered in order of address. A span that has any gets a run of `numbers`, one
 * for each of its blocks, and `runs` has its place by the span's first unit. */
static struct region runs = {.limit = HEAP_LIMIT_UNITS * sizeof(uint32_t *)};
static struct region numbers = {.limit = 4 * MOST_WORDS};

/* By number. */
static struct region sites = {.limit = MOST_WORDS};
static struct region ranks = {.limit = MOST_WORDS};
static struct region edge_starts = {.limit = MOST_WORDS};

static struct region edges = {.limit = MOST_WORDS};
static struct tally rows = TALLY_INITIALIZER;
static bool out_of_memory;

static uint32_t *words(const struct region *region) { return (uint32_t *)region->base; }
static uint32_t word_count(const struct region *region) {
  return (uint32_t)(region->used / sizeof(uint32_t));
}

static void append(struct region *region, uint32_t value) {
  uint32_t *word = region_append(region, sizeof value);
  if (word) *word = value;
  out_of_memory |= !word;
}

static uint32_t **run_of(const struct span *span) {
  return (uint32_t **)runs.base + unit_number(span->start);
}

static void each_lost(block_visitor *visit, void *context) {
  for (struct span *span = NULL; !out_of_memory && (span = span_after(span));)
    span_each_block(span, STATE_REACHED | BLOCK_LIVE, BLOCK_LIVE, visit, context);
}

/* Sites are numbered as they are first used, and a container is mostly older than its contents. */
static void give_number(struct span *span, size_t index, void *last_span) {
  if (*(struct span **)last_span != span) {
    *(struct span **)last_span = span;
    *run_of(span) = region_append(&numbers, span->capacity * sizeof(uint32_t));
  }
  out_of_memory |= !*run_of(span);
  if (out_of_memory) return;
  (*run_of(span))[index] = word_count(&sites);
  uint32_t origin = block_origin((struct block){span, index});
  append(&sites, origin);
  append(&ranks, origin >> SITE_ALLOCATOR_BITS);
}

static void add_edge(uintptr_t address, void *unused) {
  (void)unused;
  struct block target = block_at(address);
  if (target.span && state_is_white(*block_state(target)))
    append(&edges, (*run_of(target.span))[target.index]);
}

static void add_edges(struct span *span, size_t index, void *unused) {
  mark_each_pointer_in_block((struct block){span, index}, add_edge, unused);
  append(&edge_starts, word_count(&edges));
}

/* A row's key has the head's site, the block's own, and two flags. Sites leave their top bits
 * clear. */
enum { KEY_IS_HELD = 1, KEY_IS_CYCLE = 2, KEY_SITE_SHIFT = 2, KEY_HEAD_SHIFT = 33 };

static void count_block(struct span *span, size_t index, void *memberships) {
  const struct membership *members = memberships;
  uint32_t number = (*run_of(span))[index];
  uint32_t head = members[number].head;
  uint64_t key = (uint64_t)words(&sites)[head] << KEY_HEAD_SHIFT |
                 (uint64_t)words(&sites)[number] << KEY_SITE_SHIFT |
                 (members[head].cycle ? KEY_IS_CYCLE : 0) | (head != number ? KEY_IS_HELD : 0);
  out_of_memory |= !tally_add(&rows, key, block_requested_size((struct block){span, index}));
}

static void add_row(struct tally_row row, struct record_amount *total) {
  struct record_lost record = {
      .head_site = (uint32_t)(row.key >> KEY_HEAD_SHIFT),
      .site = (uint32_t)(row.key % (UINT64_C(1) << KEY_HEAD_SHIFT) >> KEY_SITE_SHIFT),
      .role = row.key & KEY_IS_HELD ? RECORD_HELD : RECORD_HEAD,
      .cycle = (row.key & KEY_IS_CYCLE) != 0,
      .amount = row.amount};
  batch_add_site(record.head_site);
  batch_add_site(record.site);
  batch_add(RECORD_LOST, &record, sizeof record);
  total->bytes += row.amount.bytes;
  total->blocks += row.amount.blocks;
}

static void tally_structures(void) {
  append(&edge_starts, 0);
  each_lost(add_edges, NULL);
  if (out_of_memory) return;
  const struct membership *members = structures_find(
      (struct block_graph){word_count(&sites), words(&edge_starts), words(&edges), words(&ranks)});
  out_of_memory |= !members;
  each_lost(count_block, (void *)members);
  structures_release();
}

bool lost_add_records(struct record_amount *total) {
  out_of_memory = !region_reserve(&runs, unit_count() * sizeof(uint32_t *));
  each_lost(give_number, &(struct span *){NULL});
  if (word_count(&sites)) tally_structures();
  for (size_t i = 0; i < tally_count(&rows); i++) add_row(tally_rows(&rows)[i], total);
  tally_clear(&rows);
  struct region *const used[] = {&numbers, &sites, &ranks, &edge_starts, &edges};
  for (size_t i = 0; i < COUNT_OF(used); i++) region_reset(used[i], 0);
  return !out_of_memory;
}
