/* Integer and compiler helpers that every layer uses. */
#ifndef GLEANER_BASE_BITS_H
#define GLEANER_BASE_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* 2^64 over the golden ratio: multiplying by it spreads any key over the top bits. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* On a declaration of shared data: lets position-independent code reach it without the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

/* The other TLS models may call malloc on first use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

static inline bool is_power_of_two(size_t value) { return value && !(value & (value - 1)); }

/* `alignment` is a power of two. */
static inline uintptr_t align_down(uintptr_t value, size_t alignment) {
  return value & ~(uintptr_t)(alignment - 1);
}

static inline uintptr_t align_up(uintptr_t value, size_t alignment) {
  return align_down(value + alignment - 1, alignment);
}

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

/* a - b, or zero if b is the larger. */
static inline size_t excess(size_t a, size_t b) { return a > b ? a - b : 0; }

static inline size_t count_bits(uint64_t bits) { return (size_t)__builtin_popcountll(bits); }

/* Both need a nonzero argument. */
static inline unsigned lowest_bit(uint64_t bits) { return (unsigned)__builtin_ctzll(bits); }
static inline unsigned highest_bit(uint64_t bits) { return 63U - (unsigned)__builtin_clzll(bits); }

#endif
