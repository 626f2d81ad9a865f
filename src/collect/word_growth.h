/* How fast the non-pointer words in live memory grow. Hiding N structures takes about N such words,
 * whatever the encoding. Pure arithmetic.
 *
 * Words are counted per container: an allocation site, or a page outside the tagged heap. So data
 * that shrinks or fluctuates elsewhere cannot cancel the growth of a table of handles. */
#ifndef GLEANER_COLLECT_WORD_GROWTH_H
#define GLEANER_COLLECT_WORD_GROWTH_H

#include "base/bits.h"

/* One bit for each recent window; bit 0 is the latest. */
typedef uint16_t window_set;

/* One container. All zero at first. */
struct word_counter {
  size_t count;              /* At the census in progress. */
  size_t earlier[3];         /* At the censuses before, latest first. */
  size_t noise;              /* The size of its recent falls. */
  window_set rising_windows; /* Those at whose end it was higher than one or two windows before. */
  bool fluctuates;           /* It has fallen far, and back to an earlier level. */
};

/* Of one container in one window. */
struct word_growth {
  size_t rise;        /* Beyond what the noise explains. */
  size_t masked_rise; /* What a fall may conceal: the last rise, if it had been rising. */
  size_t steady_rise; /* Over two windows; 0 if it fluctuates. */
  window_set rising_windows;
};

/* Returns the growth of `counter` since the last census, and prepares it for the next.
 * `census_index` is the number of censuses before this one. */
struct word_growth word_growth_advance(struct word_counter *counter, size_t census_index);

#endif
