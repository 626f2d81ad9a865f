/* The allocator's calls, with next to no other work. */
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

enum { SLOTS = 1024, PAGE = 4096, CACHE_LINE = 64 };

/* Replaces random blocks among `slots` with what `make` gives, and reads each before freeing it. */
static ALWAYS_INLINE uint64_t replace_with(void *(*make)(uint64_t *random), size_t slots,
                                           size_t steps, uint64_t random) {
  unsigned char *kept[SLOTS] = {0};
  uint64_t sum = 0;
  for (size_t step = 0; step < steps; step++) {
    unsigned char **slot = &kept[random_below(&random, slots)];
    if (*slot) sum += **slot;
    free(*slot);
    *slot = checked(make(&random));
    **slot = (unsigned char)step;
  }
  for (size_t i = 0; i < slots; i++) free(kept[i]);
  return sum;
}

static void *make_small(uint64_t *random) { return malloc(random_size(random, 8, 6)); }
static void *make_zeroed(uint64_t *random) { return calloc(1, random_size(random, 16, 9)); }

static void *make_aligned(uint64_t *random) {
  size_t alignment = (size_t)32 << random_below(random, 8);
  return aligned_alloc(alignment, align_up(random_size(random, 16, 7), alignment));
}

static void *make_large(uint64_t *random) {
  size_t size = random_size(random, 64 * KIB, 7);
  char *block = checked(malloc(size));
  for (size_t offset = 0; offset < size; offset += PAGE) block[offset] = 1;
  return block;
}

static uint64_t replace_small(size_t index, const size_t *numbers) {
  return replace_with(make_small, SLOTS, numbers[1] / numbers[0], SEED + index);
}

static uint64_t small(const size_t *numbers) {
  return sum_over_threads(numbers[0], replace_small, numbers);
}

static uint64_t zeroed(const size_t *numbers) {
  return replace_with(make_zeroed, SLOTS, numbers[0], SEED);
}

static uint64_t aligned(const size_t *numbers) {
  return replace_with(make_aligned, SLOTS, numbers[0], SEED);
}

static uint64_t large(const size_t *numbers) {
  enum { LARGE_SLOTS = 32 };
  return replace_with(make_large, LARGE_SLOTS, numbers[0], SEED);
}

/* Each even thread allocates batches, and the next thread frees them. */
enum { MAX_PAIRS = 32, BATCHES_IN_FLIGHT = 16 };
static struct channel {
  _Alignas(CACHE_LINE) unsigned char **_Atomic batches[BATCHES_IN_FLIGHT];
} channels[MAX_PAIRS];

static uint64_t pass_batches(size_t index, const size_t *numbers) {
  uint64_t random = SEED + index;
  uint64_t sum = 0;
  for (size_t step = 0; step < numbers[1] / numbers[0] / SLOTS; step++) {
    unsigned char **_Atomic *slot = &channels[index / 2].batches[step % BATCHES_IN_FLIGHT];
    bool producer = index % 2 == 0;
    while (producer == (*slot != NULL)) sched_yield();
    unsigned char **batch = producer ? checked(malloc(SLOTS * sizeof *batch)) : *slot;
    for (size_t i = 0; i < SLOTS; i++) {
      if (producer) {
        batch[i] = checked(make_small(&random));
        *batch[i] = (unsigned char)i;
      } else {
        sum += *batch[i];
        free(batch[i]);
      }
    }
    if (!producer) free(batch);
    *slot = producer ? batch : NULL;
  }
  return sum;
}

static uint64_t handoff(const size_t *numbers) {
  return sum_over_threads(2 * numbers[0], pass_batches, numbers);
}

/* Several buffers grow by turns, so that none is simply the last block of the heap. */
static uint64_t growth(const size_t *numbers) {
  enum { BUFFERS = 4 };
  size_t final_size = numbers[0];
  size_t increment = numbers[1];
  uint64_t sum = 0;
  for (size_t round = 0; round < numbers[2]; round++) {
    unsigned char *buffers[BUFFERS] = {0};
    for (size_t size = 0; size < final_size; size += increment) {
      for (size_t i = 0; i < BUFFERS; i++) {
        buffers[i] = checked(realloc(buffers[i], size + increment));
        memset(buffers[i] + size, (int)(round + i), increment);
        sum += buffers[i][size / 2];
      }
    }
    for (size_t i = 0; i < BUFFERS; i++) free(buffers[i]);
  }
  return sum;
}

static uint64_t brief_work(size_t index, const size_t *numbers) {
  enum { BRIEF_SLOTS = 32, BRIEF_STEPS = 100 };
  (void)numbers;
  return replace_with(make_small, BRIEF_SLOTS, BRIEF_STEPS, SEED + index);
}

static uint64_t threads(const size_t *numbers) {
  uint64_t sum = 0;
  for (size_t i = 0; i < numbers[0]; i += 2) sum += sum_over_threads(2, brief_work, numbers);
  return sum;
}

static uint64_t status_of(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child || !WIFEXITED(status)) abort();
  return (uint64_t)WEXITSTATUS(status);
}

static uint64_t forks(const size_t *numbers) {
  uint64_t random = SEED;
  void **kept = checked(calloc(numbers[0], sizeof *kept));
  for (size_t i = 0; i < numbers[0]; i++) kept[i] = memset(checked(make_small(&random)), 1, 8);
  uint64_t sum = 0;
  for (size_t i = 0; i < numbers[1]; i++) {
    pid_t child = fork();
    if (child == 0) _exit((unsigned char)brief_work(i, numbers));
    sum += status_of(child);
  }
  for (size_t i = 0; i < numbers[0]; i++) free(kept[i]);
  free(kept);
  return sum;
}

/* Starts this program, to make one allocation. */
static uint64_t starts(const size_t *numbers) {
  char *const argv[] = {"micro", "small", "1", "1", NULL};
  uint64_t sum = 0;
  for (size_t i = 0; i < numbers[0]; i++) {
    pid_t child = 0;
    if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environ) != 0) abort();
    sum += status_of(child);
  }
  return sum;
}

const struct workload workloads[] = {
    {"small", "THREADS STEPS", small}, {"handoff", "PAIRS BLOCKS", handoff},
    {"calloc", "STEPS", zeroed},       {"aligned", "STEPS", aligned},
    {"large", "STEPS", large},         {"growth", "FINAL_SIZE INCREMENT ROUNDS", growth},
    {"threads", "COUNT", threads},     {"fork", "KEPT_BLOCKS COUNT", forks},
    {"start", "COUNT", starts},        {0},
};
