#include "roots/derived_filter.h"

#include <string.h>

#include "heap/block.h"
#include "os/cpu.h"
#include "os/fault.h"
#include "roots/list.h"

enum {
  /* An array of arrays, or a balanced tree, has no path of this many blocks. */
  MIN_LIST_LENGTH = 64,
  /* Links are looked for in this many words at each end of a block. */
  LINK_WORD_COUNT = 32,
  MAX_VISITED_COUNT = 4 * MIN_LIST_LENGTH,
  MAX_READ_COUNT = 8192, /* Words that one search reads. */
  GUESS_CACHE_ORDER = 12,
};

/* The blocks that were guessed recently in this collection, by a hash of their address. */
static struct region guess_cache = {.limit = sizeof(uintptr_t) << GUESS_CACHE_ORDER};

struct list_search {
  size_t read_count;
  size_t visited_count;
  uintptr_t visited[MAX_VISITED_COUNT];
};

void derived_filter_begin_collection(void) {
  if (region_reserve(&guess_cache, guess_cache.limit))
    memset(guess_cache.base, 0, guess_cache.limit);
}

/* Returns whether the block is in the cache already. */
static bool insert_guess(uintptr_t block_start) {
  if (guess_cache.mapped == 0) return false;
  uintptr_t *slot =
      (uintptr_t *)guess_cache.base + (block_start * HASH_MULTIPLIER >> (64 - GUESS_CACHE_ORDER));
  bool is_present = *slot == block_start;
  *slot = block_start;
  return is_present;
}

static bool mark_visited(struct list_search *search, uintptr_t block_start) {
  for (size_t i = search->visited_count; i-- > 0;)
    if (search->visited[i] == block_start) return false;
  search->visited[search->visited_count++] = block_start;
  return true;
}

/* Searches depth first for a path of `length` distinct blocks that starts with `block`. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is at most MIN_LIST_LENGTH. */
static bool find_path(struct list_search *search, struct block block, size_t length) {
  if (!state_is_in_use(*block_state(block)) || block.span->is_irregular) return false;
  struct range range = block_range(block);
  if (!mark_visited(search, range.start)) return false;
  if (length == 1) return true;
  const size_t link_bytes = LINK_WORD_COUNT * sizeof(uintptr_t);
  /* The next node usually has the same size, so the first pass skips the payloads. An array of
   * pointers to lists is no node itself, so it gets no second pass. */
  bool is_likely_array = length == MIN_LIST_LENGTH && range_size(range) >= MIN_ARRAY_BYTES;
  for (int pass = 0; pass < (is_likely_array ? 1 : 2); pass++) {
    for (uintptr_t slot = range.start; slot < range.end; slot += sizeof slot) {
      if (slot == range.start + link_bytes) slot = max_size(slot, range.end - link_bytes);
      if (search->read_count++ >= MAX_READ_COUNT || search->visited_count == MAX_VISITED_COUNT ||
          !fault_probe((const void *)slot))
        return false;
      struct block next = block_at(*(const uintptr_t *)slot);
      if (next.span && (next.span->size_class == block.span->size_class) == (pass == 0) &&
          find_path(search, next, length - 1))
        return true;
    }
  }
  return false;
}

void derived_filter_add_guess(uintptr_t address) {
  struct block block = block_at(address);
  if (!block.span || !state_is_owned(*block_state(block))) return;
  if (insert_guess(block_range(block).start)) return;
  struct list_search search;
  search.read_count = search.visited_count = 0;
  if (!find_path(&search, block, MIN_LIST_LENGTH)) root_list_add_value(address, ROOT_SHIFTED);
}
