#include "heap/bitmap.h"

#include "support/bare_heap.h"
#include "support/seeded.h"

enum { LENGTH = 1000 };

static struct bitmap bitmap = BITMAP_INITIALISER;
static bool model[LENGTH];

static size_t naive_next(size_t from, size_t end, bool member) {
  while (from < end && model[from] != member) from++;
  return from;
}

static size_t naive_previous(size_t end, bool member) {
  while (end > 0 && model[end - 1] != member) end--;
  return end;
}

static size_t naive_run(size_t count, size_t alignment) {
  for (size_t at = 0; at + count <= LENGTH; at++)
    if (unit_address(at) % alignment == 0 && naive_next(at, at + count, false) == at + count)
      return at;
  return BITMAP_NO_RUN;
}

Test(bitmap, agrees_with_an_array) {
  srandom(1);
  cr_assert(bitmap_cover(&bitmap, LENGTH));
  for (int step = 0; step < 50000; step++) {
    size_t first = random_below(LENGTH);
    size_t count = min_size(1 + random_magnitude(8), LENGTH - first);
    bool member = one_in(2);
    size_t changed = 0;
    for (size_t i = first; i < first + count; model[i++] = member) changed += model[i] != member;
    assert_quietly((member ? bitmap_add : bitmap_remove)(&bitmap, first, count) == changed,
                   "step %d", step);

    size_t end = random_below(LENGTH + 1);
    size_t from = random_below(end + 1);
    assert_quietly(bitmap_next(&bitmap, from, end, member) == naive_next(from, end, member),
                   "step %d", step);
    assert_quietly(bitmap_previous(&bitmap, end, member) == naive_previous(end, member), "step %d",
                   step);
    size_t run = 1 + random_magnitude(9);
    size_t alignment = UNIT_BYTES << (one_in(4) ? random_below(6) : 0);
    assert_quietly(bitmap_find_run(&bitmap, run, alignment) == naive_run(run, alignment), "step %d",
                   step);
  }
}

Test(bitmap, aligned_searches_do_not_cross_the_same_holes_again) {
  cr_assert(bitmap_cover(&bitmap, LENGTH));
  bitmap_add(&bitmap, 0, LENGTH);
  size_t found = 0;
  for (int i = 0; i < 100; i++) {
    found = bitmap_find_run(&bitmap, 3, 4 * UNIT_BYTES);
    bitmap_remove(&bitmap, found, 3);
  }
  cr_assert_eq(bitmap.hints[BITMAP_HINTS].from, found);
}
