#include "heap/size_class.h"

#include "support/bare_heap.h"

Test(size_class, is_the_smallest_with_a_spare_byte) {
  for (size_t request = 0; request < CLASS_REQUEST_LIMIT; request++) {
    unsigned size_class = class_of(request);
    size_t size = class_block_size(size_class);
    assert_quietly(size_class < CLASS_COUNT && size >= request + SPARE_BYTES, "%zu", request);
    assert_quietly(!size_class || class_block_size(size_class - 1) <= request, "%zu", request);
    assert_quietly(size % BLOCK_ALIGNMENT == 0, "%zu", request);
    assert_quietly(size - request <= max_size(BLOCK_ALIGNMENT, request / 8), "%zu", request);
    assert_quietly(request >= SMALL_REQUEST_LIMIT || class_of_small(request) == size_class, "%zu",
                   request);
  }
  cr_assert_eq(class_of(CLASS_REQUEST_LIMIT), LARGE_CLASS);
  cr_assert_eq(class_of(SIZE_MAX), LARGE_CLASS);
}

Test(size_class, honours_every_alignment) {
  for (size_t alignment = BLOCK_ALIGNMENT; alignment <= 4 * UNIT_BYTES; alignment *= 2) {
    for (size_t request = 0; request < CLASS_REQUEST_LIMIT; request += 1 + request / 50) {
      unsigned size_class = class_of_aligned(request, alignment);
      if (size_class == LARGE_CLASS) continue;
      size_t size = class_block_size(size_class);
      assert_quietly(size > request && size % alignment == 0 && alignment <= UNIT_BYTES,
                     "%zu aligned to %zu", request, alignment);
    }
  }
  cr_assert_neq(class_of_aligned(100, 4096), LARGE_CLASS);
}

Test(size_class, every_address_of_a_span_finds_its_block) {
  for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
    size_t size = class_block_size(size_class);
    struct span *span = span_at((uintptr_t)bare_allocate(NULL, size - 1, BLOCK_ALIGNMENT, false));
    cr_assert_eq(span->block_size, size);
    for (size_t offset = 0; offset < range_size(span_range(span)); offset++) {
      struct block block = block_at(span->start + offset);
      bool is_right = offset / size < span->capacity
                          ? block.span == span && block.index == offset / size
                          : !block.span;
      assert_quietly(is_right, "offset %zu in class %u", offset, size_class);
    }
  }
}
