/* Uses blocks of SIZE after it has freed them, while much memory of that size is being reused. */
#include <pthread.h>

#include "scenario.h"

#define SIZE scenario_numbers[0]

static void release(void *block) { free(opaque_pointer(block)); }

/* Some blocks stay for a while, so that a freed one would get a new owner. */
static void churn(void) {
  enum { SLOTS = 8 };
  void *slots[SLOTS] = {0};
  for (size_t i = 0; i < 300 * MIB / max_size(SIZE, 256); i++) {
    EXPECT(!slots[i % SLOTS] || is_filled(slots[i % SLOTS], SIZE, '#'));
    free(slots[i % SLOTS]);
    slots[i % SLOTS] = new_filled(SIZE, '#');
  }
  for (size_t i = 0; i < SLOTS; i++) free(slots[i]);
}

static void read_after_free(void) {
  char *block = new_filled(SIZE, 'a');
  release(block);
  churn();
  EXPECT(is_filled(block, SIZE, 'a'));
}

static void write_after_free(void) {
  char *block = new_filled(SIZE, 'a');
  release(block);
  churn();
  char *heir = new_filled(SIZE, 'h');
  memset(opaque_pointer(block), 'b', SIZE);
  EXPECT(is_filled(heir, SIZE, 'h'));
  churn();
  EXPECT(is_filled(block, SIZE, 'b'));
}

static NOINLINE char **new_freed_pair(void) {
  char **outer = new_filled(SIZE, 0);
  *outer = new_filled(SIZE, 'i');
  release(*outer);
  release(outer);
  return outer;
}

static void through_a_freed_block(void) {
  char **outer = new_freed_pair();
  char *first = (char *)opaque(~(size_t)*outer);
  churn();
  EXPECT(~(size_t)*outer == (size_t)first && is_filled(*outer, SIZE, 'i'));
}

static void second_free(void) {
  char *block = new_filled(SIZE, 'a');
  release(block);
  char *heir = new_filled(SIZE, 'h');
  release(block);
  churn();
  EXPECT(is_filled(heir, SIZE, 'h'));
}

static void stale_after_growth(void) {
  char *block = new_filled(SIZE, 'a');
  char *in_the_way = new_filled(SIZE, 'w');
  char *grown = realloc(opaque_pointer(block), 4 * SIZE);
  EXPECT(grown && grown != block && is_filled(grown, SIZE, 'a'));
  churn();
  EXPECT(is_filled(block, SIZE, 'a') && is_filled(in_the_way, SIZE, 'w'));
}

static void stale_after_shrinking(void) {
  char *block = new_filled(4 * SIZE, 'a');
  EXPECT(realloc(opaque_pointer(block), SIZE));
  for (int i = 0; i < 4; i++) release(new_filled(4 * SIZE, '#'));
  churn();
  EXPECT(is_filled(block, 4 * SIZE, 'a'));
}

static NOINLINE size_t hide_a_dangling_pointer(void) {
  char **holder = new_filled(SIZE, 0);
  *holder = new_filled(SIZE, 'd');
  release(*holder);
  return opaque(~(size_t)holder);
}

/* For reclaim=no. */
static void behind_a_hidden_block(void) {
  enum { COUNT = 8 };
  size_t hidden[COUNT];
  for (size_t i = 0; i < COUNT; i++) hidden[i] = hide_a_dangling_pointer();
  churn();
  for (size_t i = 0; i < COUNT; i++) EXPECT(is_filled(*(char **)~opaque(hidden[i]), SIZE, 'd'));
}

static void *read_after_free_in_thread(void *unused) {
  read_after_free();
  return unused;
}

static void on_threads(void) {
  pthread_t threads[3];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    EXPECT(pthread_create(&threads[i], NULL, read_after_free_in_thread, NULL) == 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) EXPECT(pthread_join(threads[i], NULL) == 0);
}

static void beside_a_leak(void) {
  for (int round = 0; round < 2; round++) {
    read_after_free();
    for (size_t made = 0; made < 150 * MIB; made += SIZE) {
      release(new_filled(SIZE, '#'));
      new_filled(SIZE, '#');
    }
  }
}

struct link {
  struct link *next;
};

static struct link *volatile oldest;
static struct link *volatile newest;

static NOINLINE void advance_queue(void) {
  newest = newest->next = new_filled(SIZE, 0);
  struct link *done = oldest;
  oldest = done->next;
  release(done);
}

/* Leaves a pointer to the first link deep in a frame, as lazy binding or printf would. */
static NOINLINE void begin_queue(void) {
  struct link *frame[4096] = {0};
  oldest = newest = frame[0] = new_filled(SIZE, 0);
  opaque_pointer(frame);
}

static void *pass_through_a_queue(void *unused) {
  begin_queue();
  for (size_t made = 0; made < 300 * MIB; made += SIZE) advance_queue();
  oldest = newest = NULL;
  return unused;
}

static void queue(void) {
  pass_through_a_queue(NULL);
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, pass_through_a_queue, NULL) == 0);
  EXPECT(pthread_join(thread, NULL) == 0);
}

SCENARIO_MAIN(SCENARIO(queue), SCENARIO(read_after_free), SCENARIO(write_after_free),
              SCENARIO(through_a_freed_block), SCENARIO(second_free), SCENARIO(stale_after_growth),
              SCENARIO(stale_after_shrinking), SCENARIO(behind_a_hidden_block),
              SCENARIO(on_threads), SCENARIO(beside_a_leak))
