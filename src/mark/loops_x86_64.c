/* The inner loops with AVX2, and the choice of them. */
#include <immintrin.h>
#include <sys/platform/x86.h>

#include "mark/marker.h"

#define LOOP __attribute__((target("avx2,bmi,bmi2,popcnt,prfchw")))

struct vector_filter {
  __m256i bias[2];
  __m256i top[2];
  __m256i fifth_mask;
  __m256i encoding_biases;
  __m256i encoding_floors;
};

LOOP static ALWAYS_INLINE struct vector_filter widen(const struct pointer_filter *filter) {
  return (struct vector_filter){
      {_mm256_set1_epi8(filter->bias[0]), _mm256_set1_epi8(filter->bias[1])},
      {_mm256_set1_epi8(filter->top[0]), _mm256_set1_epi8(filter->top[1])},
      _mm256_set1_epi64x((int64_t)filter->fifth_mask),
      _mm256_set1_epi64x((int64_t)filter->encoding_biases),
      _mm256_set1_epi64x((int64_t)filter->encoding_floors)};
}

LOOP static ALWAYS_INLINE uint32_t outside(const struct vector_filter *filter, __m256i bytes,
                                           size_t which) {
  __m256i biased = _mm256_add_epi8(bytes, filter->bias[which]);
  return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(biased, filter->top[which]));
}

LOOP static ALWAYS_INLINE struct chunk classify(const struct vector_filter *filter,
                                                const char *chunk) {
  __m256i bytes = _mm256_load_si256((const void *)chunk);
  __m256i order = _mm256_setr_epi8(0, 1, 4, 5, 4, 5, 4, 5, 8, 9, 12, 13, 12, 13, 12, 13, 0, 1, 4, 5,
                                   4, 5, 4, 5, 8, 9, 12, 13, 12, 13, 12, 13);
  __m256i biased = _mm256_add_epi16(_mm256_shuffle_epi8(bytes, order), filter->encoding_biases);
  return (struct chunk){
      outside(filter, bytes, 0), outside(filter, _mm256_and_si256(bytes, filter->fifth_mask), 1),
      (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi16(biased, filter->encoding_floors))};
}

/* For each set of a chunk's four words, the halves of those words, packed to the front. */
#define HALVES(word) 2 * (word), 2 * (word) + 1
#define PACK(a, b, c, d)                                                                           \
  { HALVES(a), HALVES(b), HALVES(c), HALVES(d) }
static const _Alignas(CHUNK_BYTES) int32_t packings[16][8] = {
    PACK(0, 0, 0, 0), PACK(0, 0, 0, 0), PACK(1, 0, 0, 0), PACK(0, 1, 0, 0),
    PACK(2, 0, 0, 0), PACK(0, 2, 0, 0), PACK(1, 2, 0, 0), PACK(0, 1, 2, 0),
    PACK(3, 0, 0, 0), PACK(0, 3, 0, 0), PACK(1, 3, 0, 0), PACK(0, 1, 3, 0),
    PACK(2, 3, 0, 0), PACK(0, 2, 3, 0), PACK(1, 2, 3, 0), PACK(0, 1, 2, 3)};

LOOP static ALWAYS_INLINE uintptr_t *push_words(uintptr_t *top, const char *chunk,
                                                uint32_t starts) {
  /* The product gathers bits 0, 8, 16 and 24 in its top four. */
  __m256i packing = _mm256_load_si256((const void *)packings[starts * 0x10204080U >> 28]);
  _mm256_storeu_si256((void *)top,
                      _mm256_permutevar8x32_epi32(_mm256_load_si256((const void *)chunk), packing));
  return top + __builtin_popcount(starts);
}

#include "mark/loops.h"

/* glibc has asked the processor already, and obeys GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2. */
const struct marker_loops *fastest_loops(void) {
  static const struct marker_loops avx2_loops = {scan, scan_group, trace};
  bool has_avx2 = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1) && CPU_FEATURE_ACTIVE(BMI2);
  return has_avx2 ? &avx2_loops : &baseline_loops;
}
