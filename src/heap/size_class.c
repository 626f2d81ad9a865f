#include "heap/size_class.h"

#define ONE(step) (uint8_t) CLASS_OF((step) * (size_t)BLOCK_ALIGNMENT)
#define FOUR(step) ONE(step), ONE((step) + 1), ONE((step) + 2), ONE((step) + 3)
#define SIXTEEN(step) FOUR(step), FOUR((step) + 4), FOUR((step) + 8), FOUR((step) + 12)
const uint8_t small_request_classes[] = {SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)};

/* At most this fraction of a span lies unused after its last block. */
enum { TAIL_WASTE_DIVISOR = 16 };

size_t class_span_units(unsigned size_class) {
  size_t block_size = class_block_size(size_class);
  size_t bytes = align_up(block_size, UNIT_BYTES);
  while (bytes % block_size > bytes / TAIL_WASTE_DIVISOR) bytes += UNIT_BYTES;
  return bytes / UNIT_BYTES;
}
