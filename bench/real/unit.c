/* Work for a compiler: many small functions with loops to optimise. */
#define SORT(name, gap)                                                                            \
  long name(long *items, int count) {                                                              \
    long moves = 0;                                                                                \
    for (int step = (gap); step > 0; step /= 3)                                                    \
      for (int i = step; i < count; i++) {                                                         \
        long item = items[i];                                                                      \
        int at = i;                                                                                \
        for (; at >= step && items[at - step] > item; at -= step) items[at] = items[at - step];    \
        items[at] = item;                                                                          \
        moves += (i - at) % (gap);                                                                 \
      }                                                                                            \
    return moves;                                                                                  \
  }
#define FOUR(each, name, gap)                                                                      \
  each(name##a, 4 * (gap)) each(name##b, 4 * (gap) + 1) each(name##c, 4 * (gap) + 2)               \
      each(name##d, 4 * (gap) + 3)
#define EIGHT(name, gap) FOUR(SORT, name##x, 2 * (gap)) FOUR(SORT, name##y, 2 * (gap) + 1)
#define MANY(name, gap)                                                                            \
  EIGHT(name##p, 3 * (gap)) EIGHT(name##q, 3 * (gap) + 1) EIGHT(name##r, 3 * (gap) + 2)

MANY(first, 1)
MANY(second, 2)
MANY(third, 3)
MANY(fourth, 4)
