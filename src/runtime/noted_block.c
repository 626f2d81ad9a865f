#include "runtime/noted_block.h"

#include "os/cpu.h"
#include "os/touched.h"
#include "runtime/shield.h"
#include "sites/sites.h"

/* So much is looked at in one go, for the sake of small stacks. */
#define CLEARING_STEP MIB

static void fill_with_zeros(struct range range, void *unused) {
  (void)unused;
  memset((void *)range.start, 0, range_size(range));
}

/* `range` ends a block. Of a large one, the program may never touch most pages. */
static void clear(struct range range) {
  struct range pages = {align_up(range.start, PAGE_BYTES), range.end};
  if (range_size(pages) > CLASS_REQUEST_LIMIT) {
    for (uintptr_t at = pages.start; at < pages.end; at += CLEARING_STEP)
      resident_each((struct range){at, min_size(at + CLEARING_STEP, pages.end)}, fill_with_zeros,
                    NULL);
    range.end = pages.start;
  }
  fill_with_zeros(range, NULL);
}

void *noted_block_allocate(size_t size, size_t alignment, uint32_t site) {
  uint64_t shield = shield_raise();
  bool is_zeroed = size < CLASS_REQUEST_LIMIT || site_allocator(site) == RECORD_CALLOC;
  void *block = allocate(&(struct heap_request){size, alignment, is_zeroed});
  if (block && !is_zeroed) clear(block_range(noted_block_find(block)));
  if (block) noted_block_write_note(noted_block_find(block), size, site);
  shield_lower(shield);
  return block;
}

/* Clears what a resize has cut off or added. The program may have used all of the old block. */
static void clear_tail(void *start, size_t size, size_t old_size, size_t old_block_size) {
  struct range block = block_range(noted_block_find(start));
  size_t kept = size < old_size ? size : old_block_size;
  if (kept < range_size(block)) clear((struct range){block.start + kept, block.end});
}

void *noted_block_reallocate(void *start, size_t size, uint32_t site, const void *frame) {
  uint64_t shield = shield_raise();
  struct block old = block_at((uintptr_t)start);
  size_t old_size = old.span ? block_requested_size(old) : 0;
  size_t old_block_size = old.span ? old.span->block_size : 0;
  void *result = reallocate(start, size, frame);
  if (result) {
    /* A move copies no more than `size`. */
    clear_tail(result, size, result == start ? old_size : old_block_size, old_block_size);
    noted_block_write_note(noted_block_find(result), size, site);
  }
  shield_lower(shield);
  return result;
}

void noted_block_release(void *start, const void *frame) {
  uint64_t shield = shield_raise();
  release(start, frame);
  shield_lower(shield);
}
