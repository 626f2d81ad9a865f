#include "heap/side.h"

#include "base/check.h"
#include "heap/pages.h"
#include "os/cpu.h"
#include "os/region.h"

struct spare_piece {
  struct spare_piece *next;
};

static struct region pool = {.limit = HEAP_LIMIT_BYTES / 8};
static struct spare_piece *spares[SIDE_PIECE_LIMIT / CACHE_LINE_BYTES + 1];

static size_t lines_for(size_t bytes) {
  CHECK(bytes > 0 && bytes <= SIDE_PIECE_LIMIT);
  return align_up(bytes, CACHE_LINE_BYTES) / CACHE_LINE_BYTES;
}

void *side_take(size_t bytes) {
  CHECK(lock_is_held(&pages_lock));
  size_t lines = lines_for(bytes);
  struct spare_piece *piece = spares[lines];
  if (!piece) return region_append(&pool, lines * CACHE_LINE_BYTES);
  spares[lines] = piece->next;
  return piece;
}

void side_give(void *piece, size_t bytes) {
  CHECK(lock_is_held(&pages_lock));
  if (!piece) return;
  size_t lines = lines_for(bytes);
  ((struct spare_piece *)piece)->next = spares[lines];
  spares[lines] = piece;
}

size_t side_offset(const void *piece) { return (size_t)((const char *)piece - pool.base); }

struct range side_get_range(void) {
  return range_of(pool.base, pool.used);
}
