/* The part of os/lanes.h that the compiler's vector types cannot express. */
#ifndef GLEANER_OS_LANES_X86_64_H
#define GLEANER_OS_LANES_X86_64_H

#include <emmintrin.h>
#include <stdint.h>

typedef int8_t sse2_lanes __attribute__((vector_size(16)));

/* The sign of each lane, lane 0 in bit 0. */
static inline uint32_t lanes_to_bits(sse2_lanes value) {
  return (uint32_t)_mm_movemask_epi8((__m128i)value);
}

/* Narrows two comparisons of 16-bit lanes to one of bytes, `low` first. */
static inline sse2_lanes lanes_narrow(sse2_lanes low, sse2_lanes high) {
  return (sse2_lanes)_mm_packs_epi16((__m128i)low, (__m128i)high);
}

/* The sum of the lanes, taken as unsigned. */
static inline uint32_t lanes_sum(sse2_lanes value) {
  __m128i halves = _mm_sad_epu8((__m128i)value, _mm_setzero_si128());
  return (uint32_t)(_mm_cvtsi128_si32(halves) + _mm_extract_epi16(halves, 4));
}

#endif
