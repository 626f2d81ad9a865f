/* Programs that never free, and check that what they still hold is intact. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "scenario.h"

enum { MAX_THREADS = 16 };

struct record {
  size_t size;
  int byte;
  char *bytes;
};

static struct record *new_record(size_t size, size_t serial) {
  struct record *record = malloc(sizeof *record);
  EXPECT(record);
  int byte = (int)(serial % 251);
  *record = (struct record){size, byte, new_filled(size, byte)};
  return record;
}

static void expect_intact(const struct record *record) {
  EXPECT(!record || is_filled(record->bytes, record->size, record->byte));
}

/* Keeps about `live` bytes, and replaces random ones until `total` have been allocated. */
static void churn(size_t live, size_t total, unsigned seed) {
  enum { MEAN_SIZE = 2048 };
  size_t count = live / MEAN_SIZE;
  struct record **records = calloc(count, sizeof *records);
  EXPECT(records);
  for (size_t serial = 0; serial < count + total / MEAN_SIZE; serial++) {
    struct record **slot = &records[serial < count ? serial : (size_t)rand_r(&seed) % count];
    expect_intact(*slot);
    *slot = new_record((size_t)rand_r(&seed) % (2 * MEAN_SIZE), serial);
  }
  for (size_t i = 0; i < count; i++) expect_intact(records[i]);
}

static void *churn_a_share(void *index) {
  size_t threads = scenario_numbers[2];
  churn(scenario_numbers[0] * MIB / threads, scenario_numbers[1] * MIB / threads,
        (unsigned)(uintptr_t)index);
  return NULL;
}

/* LIVE_MIB LEAKED_MIB THREADS */
static void cache(void) {
  pthread_t threads[MAX_THREADS];
  size_t count = scenario_numbers[2];
  for (size_t i = 1; i < count; i++)
    EXPECT(pthread_create(&threads[i], NULL, churn_a_share, (void *)i) == 0);
  churn_a_share(NULL);
  for (size_t i = 1; i < count; i++) EXPECT(pthread_join(threads[i], NULL) == 0);
}

struct node {
  struct node *next;
};

/* NODES. The garbage has the nodes' size, so it would overwrite any that were reclaimed. */
static void list(void) {
  struct node *head = NULL;
  for (size_t i = 0; i < scenario_numbers[0]; i++) {
    struct node *node = malloc(sizeof *node);
    EXPECT(node);
    node->next = head;
    head = node;
  }
  make_garbage(3 * scenario_numbers[0] * sizeof *head, sizeof *head);
  size_t length = 0;
  for (; head; head = head->next) length++;
  EXPECT(length == scenario_numbers[0]);
}

/* MIB. One array, every word of it a pointer; each target is the only way to another block. */
static void array(void) {
  enum { SLOTS_PER_TARGET = 16 };
  size_t slots = scenario_numbers[0] * MIB / sizeof(void *);
  size_t targets = slots / SLOTS_PER_TARGET;
  size_t ***pointers = malloc(slots * sizeof *pointers);
  EXPECT(pointers);
  for (size_t i = 0; i < targets; i++) {
    size_t **target = new_filled(sizeof *target, 0);
    *target = new_filled(sizeof **target, 0);
    **target = i;
    for (size_t j = 0; j < SLOTS_PER_TARGET; j++) pointers[i * SLOTS_PER_TARGET + j] = target;
  }
  make_garbage(scenario_numbers[0] * MIB / 2, sizeof(size_t));
  for (size_t i = 0; i < slots; i++) EXPECT(**pointers[i] == i / SLOTS_PER_TARGET);
}

static atomic_bool forks_are_done;

static void *churn_until_done(void *index) {
  while (!forks_are_done) {
    churn(64 * KIB, MIB, (unsigned)(uintptr_t)index);
    free(realloc(new_filled(100 * KIB, 0), 300 * KIB));
  }
  return NULL;
}

static void *fork_children(void *unused) {
  struct record *inherited = new_record(1000, 1);
  for (unsigned i = 0; i < 20; i++) {
    pid_t child = fork();
    if (child == 0) {
      churn(MIB, i ? 4 * MIB : 400 * MIB, i);
      expect_intact(inherited);
      _exit(EXIT_SUCCESS);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
  }
  return unused;
}

/* Two threads fork while two others allocate and collect. */
static void forks(void) {
  pthread_t threads[3];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    EXPECT(pthread_create(&threads[i], NULL, i ? churn_until_done : fork_children, (void *)i) == 0);
  fork_children(NULL);
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    EXPECT(pthread_join(threads[i], NULL) == 0);
    forks_are_done = true;
  }
}

/* MIB. The one scenario that frees all it allocates. */
static void tidy(void) {
  for (size_t i = 0; i < scenario_numbers[0] * KIB; i++) free(new_filled(KIB, 't'));
}

SCENARIO_MAIN(SCENARIO(cache), SCENARIO(list), SCENARIO(array), SCENARIO(forks), SCENARIO(tidy))
