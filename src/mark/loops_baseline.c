/* The inner loops for any processor, on os/lanes.h. */
#include "mark/marker.h"
#include "os/lanes.h"

#define LOOP

typedef int16_t lane_pairs __attribute__((vector_size(LANE_COUNT)));
typedef uint64_t lane_words __attribute__((vector_size(LANE_COUNT)));

struct vector_filter {
  lanes bias[2];
  lanes top[2];
  lane_words fifth_mask;
  lane_words encoding_biases;
  lane_words encoding_floors;
};

static ALWAYS_INLINE struct vector_filter widen(const struct pointer_filter *filter) {
  const lanes zero = {0};
  return (struct vector_filter){{zero + filter->bias[0], zero + filter->bias[1]},
                                {zero + filter->top[0], zero + filter->top[1]},
                                (lane_words)zero + filter->fifth_mask,
                                (lane_words)zero + filter->encoding_biases,
                                (lane_words)zero + filter->encoding_floors};
}

static ALWAYS_INLINE struct chunk classify_half(const struct vector_filter *filter,
                                                const char *at) {
  /* Unsigned, because the sum is meant to wrap. */
  typedef uint8_t wrapping __attribute__((vector_size(LANE_COUNT)));
  typedef uint16_t wrapping_pairs __attribute__((vector_size(LANE_COUNT)));
  wrapping bytes = (wrapping)lanes_load(at);
  wrapping masked = bytes & (wrapping)filter->fifth_mask;
  wrapping_pairs pairs = (wrapping_pairs)bytes;
  pairs = (wrapping_pairs){pairs[0], pairs[2], pairs[2], pairs[2],
                           pairs[4], pairs[6], pairs[6], pairs[6]};
  pairs += (wrapping_pairs)filter->encoding_biases;
  return (struct chunk){
      lanes_to_bits((lanes)(bytes + (wrapping)filter->bias[0]) > filter->top[0]),
      lanes_to_bits((lanes)(masked + (wrapping)filter->bias[1]) > filter->top[1]),
      lanes_to_bits((lanes)((lane_pairs)pairs > (lane_pairs)filter->encoding_floors))};
}

static ALWAYS_INLINE struct chunk classify(const struct vector_filter *filter, const char *chunk) {
  struct chunk first = classify_half(filter, chunk);
  struct chunk second = classify_half(filter, chunk + LANE_COUNT);
  return (struct chunk){first.not_fourth | second.not_fourth << LANE_COUNT,
                        first.not_fifth | second.not_fifth << LANE_COUNT,
                        first.encoded | second.encoded << LANE_COUNT};
}

static ALWAYS_INLINE uintptr_t *push_words(uintptr_t *top, const char *chunk, uint32_t starts) {
#pragma GCC unroll 4
  for (unsigned word = 0; word < CHUNK_BYTES; word += sizeof *top) {
    memcpy(top, chunk + word, sizeof *top);
    top += starts >> word & 1;
  }
  return top;
}

#include "mark/loops.h"

const struct marker_loops baseline_loops = {scan, scan_group, trace};
