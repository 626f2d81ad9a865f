/* Misuses free and realloc, then checks that the heap still hands out each block only once. */
#include <pthread.h>
#include <sys/mman.h>

#include "scenario.h"

#define SIZE scenario_numbers[0]

static void expect_sound_heap(void) {
  enum { COUNT = 200 };
  void *blocks[COUNT];
  for (int i = 0; i < COUNT; i++) blocks[i] = new_filled(SIZE, i);
  for (int i = 0; i < COUNT; i++) EXPECT(is_filled(blocks[i], SIZE, i));
  for (int i = 0; i < COUNT; i++) free(blocks[i]);
}

static void *release(void *block) {
  free(opaque_pointer(block));
  return NULL;
}

static void twice(void) {
  void *block = new_filled(SIZE, 1);
  void *between = new_filled(SIZE, 2);
  release(block);
  release(between);
  release(block);
  expect_sound_heap();
}

static void release_in_thread(void *block) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, release, block) == 0 && pthread_join(thread, NULL) == 0);
}

static void twice_across_threads(void) {
  /* The first thread makes libc allocate, which could take the freed address. */
  release_in_thread(NULL);
  void *block = new_filled(SIZE, 1);
  release(block);
  release_in_thread(block);
  expect_sound_heap();
}

static void free_no_block(char *memory, size_t offset) {
  memset(memory, '!', SIZE);
  release(memory + offset);
  expect_sound_heap();
  EXPECT(is_filled(memory, SIZE, '!'));
}

static void interior(void) { free_no_block(new_filled(SIZE, 0), 16); }
static void misaligned(void) { free_no_block(new_filled(SIZE, 0), 1); }
static void on_the_stack(void) { free_no_block(__builtin_alloca(SIZE), 0); }

static void mapped(void) {
  free_no_block(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0);
}

static void unmapped(void) { free_no_block(new_filled(SIZE, 0), 64 * GIB); }

static void realloc_after_free(void) {
  void *block = new_filled(SIZE, 1);
  release(block);
  void *result = realloc(opaque_pointer(block), SIZE);
  if (result) memset(result, '!', SIZE);
  expect_sound_heap();
  EXPECT(!result || is_filled(result, SIZE, '!'));
}

SCENARIO_MAIN(SCENARIO(twice), SCENARIO(twice_across_threads), SCENARIO(interior),
              SCENARIO(misaligned), SCENARIO(on_the_stack), SCENARIO(mapped), SCENARIO(unmapped),
              SCENARIO(realloc_after_free))
