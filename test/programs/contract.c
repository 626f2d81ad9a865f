/* What glibc promises of each allocator function. The tests run it on glibc too. */
#include <errno.h>
#include <malloc.h>

#include "scenario.h"

#define EXPECT_FAILURE(call, error) (errno = 0, EXPECT(!(call) && errno == (error)))

/* New in C23, so glibc may lack them. */
__attribute__((weak, visibility("default"))) void free_sized(void *block, size_t size);
__attribute__((weak, visibility("default"))) void free_aligned_sized(void *block, size_t alignment,
                                                                     size_t size);

static bool is_aligned(const void *block, size_t alignment) {
  return block && opaque((size_t)block) % alignment == 0;
}

/* Every small size, then larger ones by steps that miss and hit powers of two. */
static size_t next_size(size_t size) {
  if (size < 1100 || is_power_of_two(size) || is_power_of_two(size + 1)) return size + 1;
  return min_size(size + size / 5, ((size_t)2 << highest_bit(size)) - 1);
}

static void usable_bytes_are_the_blocks_own(void) {
  for (size_t size = 0; size < 5 * MIB; size = next_size(size)) {
    void *blocks[3];
    for (int i = 0; i < 3; i++) {
      blocks[i] = malloc(size);
      EXPECT(is_aligned(blocks[i], _Alignof(max_align_t)));
      EXPECT(malloc_usable_size(blocks[i]) >= size);
      memset(blocks[i], i + 1, malloc_usable_size(blocks[i]));
    }
    EXPECT(blocks[0] != blocks[1] && blocks[1] != blocks[2]);
    for (int i = 0; i < 3; i++) {
      EXPECT(is_filled(blocks[i], malloc_usable_size(blocks[i]), i + 1));
      free(blocks[i]);
    }
  }
  EXPECT(malloc_usable_size(NULL) == 0);
}

static void calloc_clears_reused_memory(void) {
  for (size_t size = 0; size < 5 * MIB; size = next_size(size)) {
    free(new_filled(size, 0xff));
    void *block = calloc(size, 1);
    EXPECT(block && is_filled(block, size, 0));
    free(block);
  }
}

static void realloc_keeps_the_contents(void) {
  char *block = realloc(NULL, 0);
  EXPECT(block);
  size_t size = 0;
  for (; size < 5 * MIB; size = next_size(size)) {
    block = realloc(block, next_size(size));
    EXPECT(is_aligned(block, 16) && is_filled(block, size, 'r'));
    memset(block + size, 'r', next_size(size) - size);
  }
  while ((size = size * 2 / 3)) {
    block = reallocarray(block, size, 1);
    EXPECT(is_aligned(block, 16) && is_filled(block, size, 'r'));
  }
  EXPECT(!realloc(block, 0));

  block = new_filled(100, 0);
  size = malloc_usable_size(block);
  block = realloc(memset(block, 'u', size), 10 * size);
  EXPECT(is_filled(block, size, 'u'));
  free(block);
}

static void impossible_sizes_fail_with_enomem(void) {
  const size_t sizes[] = {SIZE_MAX,         SIZE_MAX - 1, SIZE_MAX - 4096,
                          SIZE_MAX - 65536, PTRDIFF_MAX,  (size_t)1 << 47};
  void *kept = new_filled(40, 'k');
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    size_t size = opaque(sizes[i]);
    EXPECT_FAILURE(malloc(size), ENOMEM);
    EXPECT_FAILURE(calloc(1, size), ENOMEM);
    EXPECT_FAILURE(realloc(opaque_pointer(kept), size), ENOMEM);
    EXPECT_FAILURE(memalign(64, size), ENOMEM);
    EXPECT_FAILURE(aligned_alloc(MIB, size), ENOMEM);
    EXPECT_FAILURE(valloc(size), ENOMEM);
    EXPECT_FAILURE(pvalloc(size), ENOMEM);
    void *untouched = kept;
    EXPECT(posix_memalign(&untouched, 64, size) == ENOMEM && untouched == kept);
  }
  size_t wraps_when_doubled = opaque(SIZE_MAX / 2 + 2);
  EXPECT_FAILURE(calloc(wraps_when_doubled, 2), ENOMEM);
  EXPECT_FAILURE(reallocarray(opaque_pointer(kept), 2, wraps_when_doubled), ENOMEM);
  EXPECT(is_filled(kept, 40, 'k'));
  free(kept);
}

static void expect_aligned_block(void *block, size_t alignment, size_t size) {
  EXPECT(is_aligned(block, alignment) && malloc_usable_size(block) >= size);
  block = realloc(memset(block, 'a', size), size + 1000);
  EXPECT(block && is_filled(block, size, 'a'));
  free(block);
}

static void alignment_is_honoured(void) {
  for (size_t alignment = sizeof(void *); alignment <= 8 * MIB; alignment *= 2) {
    const size_t sizes[] = {0, 1, alignment - 1, alignment, alignment + 1, 100000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
      void *first = NULL;
      EXPECT(posix_memalign(&first, alignment, sizes[i]) == 0);
      void *second = memalign(alignment, sizes[i]);
      expect_aligned_block(aligned_alloc(alignment, sizes[i]), alignment, sizes[i]);
      expect_aligned_block(second, alignment, sizes[i]);
      expect_aligned_block(first, alignment, sizes[i]);
    }
  }
  size_t page = (size_t)getpagesize();
  expect_aligned_block(valloc(1), page, 1);
  expect_aligned_block(pvalloc(page + 1), page, 2 * page);
}

static void odd_alignments_are_rounded_or_refused(void) {
  const size_t refused[] = {0, 1, 4, 24, 4097};
  for (size_t i = 0; i < COUNT_OF(refused); i++) {
    void *untouched = NULL;
    EXPECT(posix_memalign(&untouched, opaque(refused[i]), 8) == EINVAL && !untouched);
  }
  expect_aligned_block(memalign(opaque(0), 8), 16, 8);
  expect_aligned_block(memalign(opaque(3000), 8), 4096, 8);
  EXPECT_FAILURE(memalign(opaque(SIZE_MAX), 8), EINVAL);
  EXPECT_FAILURE(memalign(opaque((size_t)1 << 62), 8), ENOMEM);
}

static void success_leaves_errno_alone(void) {
  for (size_t size = 1; size < 64 * MIB; size *= 3) {
    errno = EDOM;
    free(realloc(calloc(size, 1), 2 * size));
    free(NULL);
    EXPECT(errno == EDOM);
  }
}

static void sized_frees_free(void) {
  if (!free_sized || !free_aligned_sized) return;
  free_sized(NULL, 0);
  size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 1000; i++) {
    free_sized(malloc(5000), 5000);
    free_aligned_sized(aligned_alloc(256, 5120), 256, 5120);
  }
  EXPECT(mallinfo2().uordblks < before + MIB);
}

static size_t bytes_in_use(void) {
  struct mallinfo2 info = mallinfo2();
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  EXPECT((size_t)mallinfo().uordblks == info.uordblks);
  EXPECT(info.arena >= info.uordblks);
  return info.uordblks + info.hblkhd;
}

static void mallinfo_follows_use(void) {
  static void *blocks[10000];
  size_t before = bytes_in_use();
  for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = malloc(i ? 2000 : 10 * MIB);
  size_t during = bytes_in_use();
  EXPECT(during > before + 28 * MIB && during < before + 36 * MIB);
  for (size_t i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
  EXPECT(bytes_in_use() < before + 2 * MIB);
}

static void tuning_and_reports_work(void) {
  EXPECT(mallopt(M_ARENA_MAX, 2) == 1 && mallopt(M_TRIM_THRESHOLD, 1 << 20) == 1);
  EXPECT((unsigned)malloc_trim(0) <= 1);
  char *xml = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&xml, &length);
  EXPECT(malloc_info(1, stream) != 0);
  EXPECT(malloc_info(0, stream) == 0 && fclose(stream) == 0);
  EXPECT(strstr(xml, "<malloc version=") == xml && strstr(xml, "</malloc>"));
  free(xml);
}

static void libc_allocates_from_the_same_heap(void) {
  char *text = NULL;
  EXPECT(asprintf(&text, "%5000d", 1) == 5000 && malloc_usable_size(text) > 5000);
  free(text);
  free(realloc(strdup("copy"), 100));
  free(realpath(".", NULL));
}

static void statistics_are_printed(void) { malloc_stats(); }

SCENARIO_MAIN(SCENARIO(usable_bytes_are_the_blocks_own), SCENARIO(calloc_clears_reused_memory),
              SCENARIO(realloc_keeps_the_contents), SCENARIO(impossible_sizes_fail_with_enomem),
              SCENARIO(alignment_is_honoured), SCENARIO(odd_alignments_are_rounded_or_refused),
              SCENARIO(success_leaves_errno_alone), SCENARIO(sized_frees_free),
              SCENARIO(mallinfo_follows_use), SCENARIO(tuning_and_reports_work),
              SCENARIO(libc_allocates_from_the_same_heap), SCENARIO(statistics_are_printed))
