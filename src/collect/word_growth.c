#include "collect/word_growth.h"

enum {
  NOISE_MARGIN = 4,        /* A rise of up to this many times the noise does not count. */
  NOISE_DECAY_DIVISOR = 8, /* The noise loses this fraction at each census. */
  TOLERANCE_DIVISOR = 16,
};

struct word_growth word_growth_advance(struct word_counter *counter, size_t census_index) {
  size_t count = counter->count;
  size_t *earlier = counter->earlier;
  size_t fall = excess(earlier[0], count);
  struct word_growth growth = {.rise = excess(count, earlier[0] + NOISE_MARGIN * counter->noise)};
  /* After the first census, nothing is known about the window before. */
  if (fall && !counter->noise && census_index <= 1) growth.masked_rise = fall;
  if (fall && !counter->noise && census_index > 1 && (census_index == 2 || earlier[1] > earlier[2]))
    growth.masked_rise = excess(earlier[0], earlier[1]);

  /* A growing table is counted twice while it is being copied, and then falls too, but not back to
   * where it was before. */
  counter->noise -= counter->noise / NOISE_DECAY_DIVISOR;
  if (count <= min_size(earlier[1], earlier[2]) + fall / TOLERANCE_DIVISOR) {
    counter->noise = max_size(counter->noise, fall);
    counter->fluctuates |= fall > count / TOLERANCE_DIVISOR;
  }

  /* A handle may be written in the window before its block becomes unreachable. */
  size_t recent_rise = excess(count, min_size(earlier[0], earlier[1]));
  counter->rising_windows = (window_set)(counter->rising_windows << 1 | (recent_rise != 0));
  /* Other data that arrives at once must not make a table's rise seem too steep. */
  size_t lesser_rise = min_size(excess(count, earlier[0]), excess(earlier[0], earlier[1]));
  if (!counter->fluctuates) growth.steady_rise = lesser_rise ? 2 * lesser_rise : recent_rise;
  growth.rising_windows = counter->rising_windows;

  earlier[2] = census_index ? earlier[1] : count;
  earlier[1] = census_index ? earlier[0] : count;
  earlier[0] = count;
  counter->count = 0;
  return growth;
}
