/* Seeded data that cannot be compressed, and so holds accidental addresses in the heap. */
#ifndef GLEANER_TEST_PROGRAMS_RANDOM_DATA_H
#define GLEANER_TEST_PROGRAMS_RANDOM_DATA_H

#include <string.h>

#include "base/bits.h"

static inline uint64_t generate_random_word(void) {
  static uint64_t state = 0x2545f4914f6cdd1d;
  state += HASH_MULTIPLIER;
  uint64_t word = (state ^ state >> 31) * 0xd6e8feb86659fd93;
  return word ^ word >> 32;
}

static inline void *fill_with_random_bytes(void *memory, size_t size) {
  for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
    uint64_t word = generate_random_word();
    if (size - offset >= sizeof word)
      memcpy((char *)memory + offset, &word, sizeof word);
    else
      memcpy((char *)memory + offset, &word, size - offset);
  }
  return memory;
}

#endif
