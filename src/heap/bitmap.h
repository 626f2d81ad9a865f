/* A growable set of unit numbers, with a first-fit search for runs. The owner serialises calls. */
#ifndef GLEANER_HEAP_BITMAP_H
#define GLEANER_HEAP_BITMAP_H

#include "heap/unit.h"
#include "os/region.h"

enum { BITMAP_HINTS = 8, BITMAP_FIRST_WORDS = 4 };

struct bitmap {
  /* Until it outgrows these, so that a small process starts with fewer mappings. */
  uint64_t first_words[BITMAP_FIRST_WORDS];
  struct region words;
  size_t length;
  size_t members;
  /* No run of `run` or more members starts before `from`. One hint for each power of two keeps a
   * search from crossing the same small holes again and again. */
  struct {
    size_t run;
    size_t from;
  } hints[BITMAP_HINTS + 1];
  size_t hinted_alignment; /* The last hint speaks only of runs that have it. */
};

#define BITMAP_INITIALISER                                                                         \
  {                                                                                                \
    .words = {.limit = HEAP_LIMIT_UNITS / 8 }                                                      \
  }
#define BITMAP_NO_RUN SIZE_MAX

/* Lengthens it; the new numbers are not members. */
bool bitmap_cover(struct bitmap *bitmap, size_t length);

/* Both give how many numbers changed. */
size_t bitmap_add(struct bitmap *bitmap, size_t first, size_t count);
size_t bitmap_remove(struct bitmap *bitmap, size_t first, size_t count);

/* The first number in [from, end) whose membership is `member`, or `end`. */
size_t bitmap_next(const struct bitmap *bitmap, size_t from, size_t end, bool member);

/* One more than the last number before `end` whose membership is `member`, or 0. */
size_t bitmap_previous(const struct bitmap *bitmap, size_t end, bool member);

/* The lowest run of `count` members whose address has `alignment`, or BITMAP_NO_RUN. */
size_t bitmap_find_run(struct bitmap *bitmap, size_t count, size_t alignment);

#endif
