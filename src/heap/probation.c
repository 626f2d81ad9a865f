#include "heap/probation.h"

#include "heap/contents.h"
#include "heap/side.h"

/* An odd number with well-mixed bits, unrelated to HASH_MULTIPLIER. */
#define POSITION_SEED UINT64_C(0xd6e8feb86659fd93)

/* Beyond this much of a run, the processor fetches ahead by itself. */
enum { PREFETCHED_BYTES = 512 };

typedef uint64_t word_pair __attribute__((vector_size(LANE_COUNT)));

/* Among the crew: the collecting thread holds pages_lock for them all. */
static struct lock crew_lock;

static uint64_t mix(uint64_t word, uint64_t key) {
  unsigned __int128 product = (unsigned __int128)word * key;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Fletcher's two sums, which see a changed word and a moved one. Zeros give 0. */
static ALWAYS_INLINE uint64_t sum_bytes(struct range range) {
  word_pair plain = {0};
  word_pair weighted = {0};
  for (uintptr_t at = range.start; at < range.end; at += LANE_COUNT) {
    plain += (word_pair)lanes_load((const void *)at);
    weighted += plain;
  }
  plain += weighted << 21 | weighted >> 43;
  return mix(plain[0], POSITION_SEED) + mix(plain[1], HASH_MULTIPLIER);
}

/* Zeros add nothing, so a page that was never touched may be skipped or read alike. */
static void add_page_sum(struct range page, void *sum) {
  *(uint64_t *)sum += mix(sum_bytes(page), POSITION_SEED + page.start * HASH_MULTIPLIER);
}

static NOINLINE uint64_t sum_pages(const struct span *span, struct range block) {
  uint64_t sum = 0;
  contents_visit_pages(span, block, add_page_sum, &sum);
  return sum;
}

/* The formula depends on the block size alone, since a span may be irregular in one cycle only. */
static ALWAYS_INLINE uint16_t compute_checksum(const struct span *span, size_t index) {
  struct range block = span_block(span, index);
  uint64_t sum = span->block_size < PAGE_BYTES ? sum_bytes(block) : sum_pages(span, block);
  return (uint16_t)(sum * HASH_MULTIPLIER >> 48);
}

static void prefetch_blocks(const struct span *span, size_t group, uint64_t blocks) {
  while (blocks) {
    struct range run = span_blocks(span, group, take_bit_run(&blocks));
    run.end = min_size(run.end, run.start + PREFETCHED_BYTES);
    for (uintptr_t at = run.start; at < run.end; at += CACHE_LINE_BYTES)
      __builtin_prefetch((const void *)at);
  }
}

bool probation_make_room(struct span *span) {
  if (span->checksums) return true;
  lock_acquire(&crew_lock);
  span->checksums = side_take(span_checksum_bytes(span));
  lock_release(&crew_lock);
  return span->checksums;
}

bool probation_store_checksums(struct span *span, size_t group, uint64_t blocks) {
  if (!probation_make_room(span)) return false;
  /* Its pages may be unreadable. A later comparison then fails, which only retains more. */
  if (span->is_irregular) return true;
  prefetch_blocks(span, group, blocks);
  for (; blocks; blocks &= blocks - 1) {
    size_t index = group + lowest_bit(blocks);
    span->checksums[index] = compute_checksum(span, index);
  }
  return true;
}

uint64_t probation_find_changed(const struct span *span, size_t group, uint64_t blocks) {
  if (!span->checksums || span->is_irregular) return 0;
  prefetch_blocks(span, group, blocks);
  uint64_t changed = 0;
  for (; blocks; blocks &= blocks - 1) {
    size_t index = group + lowest_bit(blocks);
    if (span->checksums[index] != compute_checksum(span, index)) changed |= blocks & -blocks;
  }
  return changed;
}

bool probation_begin(struct span *span) {
  bool has_any = false;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    uint64_t blocks = states_matching(span->states + group, UINT8_MAX, BLOCK_LIVE);
    if (blocks && !probation_store_checksums(span, group, blocks)) return false;
    has_any |= blocks != 0;
  }
  return has_any;
}

void probation_end(struct span *span) {
  side_give(span->checksums, span_checksum_bytes(span));
  span->checksums = NULL;
}

struct search {
  block_visitor *visit;
  void *context;
};

static void search_span(struct span *span, void *context) {
  const struct search *search = context;
  for (size_t group = 0; span->checksums && group < span->capacity; group += STATE_GROUP) {
    uint64_t blocks =
        states_matching(span->states + group, (uint8_t)~STATE_COLOUR, BLOCK_PROBATION);
    for (blocks = probation_find_changed(span, group, blocks); blocks; blocks &= blocks - 1) {
      lock_acquire(&crew_lock);
      search->visit(span, group + lowest_bit(blocks), search->context);
      lock_release(&crew_lock);
    }
  }
}

void probation_each_changed(block_visitor *visit, void *context) {
  spans_share_out(search_span, &(struct search){visit, context});
}
