#include "heap/bitmap.h"

#include <string.h>

enum { WORD_BITS = 64 };

static uint64_t *words_of(const struct bitmap *bitmap) {
  return bitmap->words.mapped ? (uint64_t *)bitmap->words.base : (uint64_t *)bitmap->first_words;
}

bool bitmap_cover(struct bitmap *bitmap, size_t length) {
  size_t bytes = align_up(length, WORD_BITS) / 8;
  if (bytes > sizeof bitmap->first_words) {
    bool moves = !bitmap->words.mapped;
    if (!region_reserve(&bitmap->words, bytes)) return false;
    if (moves) memcpy(bitmap->words.base, bitmap->first_words, sizeof bitmap->first_words);
  }
  bitmap->length = length;
  return true;
}

static size_t assign(struct bitmap *bitmap, size_t first, size_t count, bool member) {
  size_t changed = 0;
  for (size_t at = first, end = first + count; at < end;) {
    size_t width = min_size(WORD_BITS - at % WORD_BITS, end - at);
    uint64_t *word = &words_of(bitmap)[at / WORD_BITS];
    uint64_t flips = (UINT64_MAX >> (WORD_BITS - width) << at % WORD_BITS);
    flips &= member ? ~*word : *word;
    *word ^= flips;
    changed += (size_t)__builtin_popcountll(flips);
    at += width;
  }
  return changed;
}

size_t bitmap_add(struct bitmap *bitmap, size_t first, size_t count) {
  for (size_t i = 0; i < COUNT_OF(bitmap->hints); i++)
    bitmap->hints[i].from = min_size(bitmap->hints[i].from, excess(first, bitmap->hints[i].run));
  size_t added = assign(bitmap, first, count, true);
  bitmap->members += added;
  return added;
}

size_t bitmap_remove(struct bitmap *bitmap, size_t first, size_t count) {
  size_t removed = assign(bitmap, first, count, false);
  bitmap->members -= removed;
  return removed;
}

static uint64_t word_holding(const struct bitmap *bitmap, size_t number, bool member) {
  uint64_t word = words_of(bitmap)[number / WORD_BITS];
  return member ? word : ~word;
}

size_t bitmap_next(const struct bitmap *bitmap, size_t from, size_t end, bool member) {
  for (size_t at = from; at < end; at = align_down(at, WORD_BITS) + WORD_BITS) {
    uint64_t bits = word_holding(bitmap, at, member) >> at % WORD_BITS;
    if (bits) return min_size(at + lowest_bit(bits), end);
  }
  return end;
}

size_t bitmap_previous(const struct bitmap *bitmap, size_t end, bool member) {
  for (; end > 0; end = align_down(end - 1, WORD_BITS)) {
    uint64_t bits = word_holding(bitmap, end - 1, member) << (63 - (end - 1) % WORD_BITS);
    if (bits) return end - (63 - highest_bit(bits));
  }
  return 0;
}

size_t bitmap_find_run(struct bitmap *bitmap, size_t count, size_t alignment) {
  if (count > bitmap->members) return BITMAP_NO_RUN;
  size_t own_hint = min_size(highest_bit(count), BITMAP_HINTS - 1);
  size_t at = 0;
  for (size_t i = 0; i <= own_hint; i++)
    if (bitmap->hints[i].run <= count) at = max_size(at, bitmap->hints[i].from);
  if (alignment > UNIT_BYTES) {
    own_hint = BITMAP_HINTS;
    if (bitmap->hinted_alignment <= alignment && bitmap->hints[own_hint].run <= count)
      at = max_size(at, bitmap->hints[own_hint].from);
    bitmap->hinted_alignment = alignment;
  }

  for (;;) {
    at = bitmap_next(bitmap, at, bitmap->length, true);
    at = unit_number(align_up(unit_address(at), alignment));
    if (at + count > bitmap->length) break;
    size_t gap = bitmap_next(bitmap, at, at + count, false);
    if (gap == at + count) break;
    at = gap;
  }
  bitmap->hints[own_hint].run = count;
  bitmap->hints[own_hint].from = at;
  return at + count <= bitmap->length ? at : BITMAP_NO_RUN;
}
