/* Loops in which an optimiser keeps only `data - first` and an index. The suite compiles this with
 * each compiler at each level. */
#include <pthread.h>
#include <semaphore.h>

#include "survivor.h"

enum { STEPS = 3 };

/* What runs in the body of the loop. */
static void (*volatile step)(void);

#define LOOP(name, element, index)                                                                 \
  APART long name(long from) {                                                                     \
    const element *data = (const element *)new_survivor(SURVIVOR_BYTES);                           \
    index first = (index)from, end = (index)opaque((size_t)from + STEPS);                          \
    long sum = 0;                                                                                  \
    for (index i = first; i < end; i++) {                                                          \
      sum += (data[i - first] & 0x7f) * (long)i;                                                   \
      step();                                                                                      \
    }                                                                                              \
    return sum;                                                                                    \
  }

LOOP(over_longs, long, long)
LOOP(over_ints, int, int)
LOOP(over_shorts, short, long)
LOOP(over_chars, char, size_t)

static int steps_left;
static void (*collect)(void);

/* After the last read the block may rightly go. */
static void check_step(void) {
  if (--steps_left == 0) return;
  wipe_stack();
  collect();
  if (steps_left == 1) expect_survived();
}

static void *run_loops(void *unused) {
  long (*const loops[])(long) = {over_longs, over_ints, over_shorts, over_chars};
  const long firsts[] = {1, 300, 100000, 1 << 30, -100000};
  step = check_step;
  for (size_t i = 0; i < COUNT_OF(loops); i++) {
    for (size_t j = 0; j < COUNT_OF(firsts); j++) {
      steps_left = STEPS;
      EXPECT(loops[i]((long)opaque((size_t)firsts[j])) == SURVIVOR_FILL * STEPS * (firsts[j] + 1));
    }
  }
  return unused;
}

static void in_the_collecting_thread(void) {
  collect = reclaim;
  run_loops(NULL);
}

static sem_t asked, answered;

static void *serve(void *unused) {
  while (sem_wait(&asked) == 0) {
    reclaim();
    sem_post(&answered);
  }
  return unused;
}

static void ask(void) {
  sem_post(&asked);
  sem_wait(&answered);
}

static void in_another_thread(void) {
  pthread_t thread;
  EXPECT(sem_init(&asked, 0, 0) == 0 && sem_init(&answered, 0, 0) == 0);
  EXPECT(pthread_create(&thread, NULL, serve, NULL) == 0);
  collect = ask;
  run_loops(NULL);
}

SCENARIO_MAIN(SCENARIO(in_the_collecting_thread), SCENARIO(in_another_thread))
