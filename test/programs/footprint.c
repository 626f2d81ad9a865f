/* How the allocator takes memory from the system and gives it back. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "scenario.h"

#define SIZE scenario_numbers[0]

static size_t resident_bytes(void) {
  char line[128];
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file && fgets(line, sizeof line, file) && fclose(file) == 0);
  return strtoul(strchr(line, ' '), NULL, 10) * (size_t)getpagesize();
}

/* A list of blocks of SIZE, which ends at `total` bytes or when malloc fails. */
static void **new_chain(size_t total, size_t *made) {
  void **chain = NULL;
  void **block;
  for (*made = 0; *made < total && (block = malloc(SIZE)); *made += SIZE) {
    memset(block, 'c', SIZE);
    *block = chain;
    chain = block;
  }
  return chain;
}

static void *free_chain(void *chain) {
  for (void *next; chain; chain = next) {
    next = *(void **)chain;
    EXPECT(is_filled((void **)chain + 1, SIZE - sizeof next, 'c'));
    free(chain);
  }
  return NULL;
}

static void freed_memory_goes_back(void) {
  size_t made = 0;
  void **chain = new_chain(256 * MIB, &made);
  EXPECT(resident_bytes() > 256 * MIB);
  free_chain(chain);
  EXPECT(resident_bytes() < 96 * MIB);
  malloc_trim(0);
  EXPECT(resident_bytes() < 24 * MIB);
}

static void other_threads_free(void) {
  for (int round = 0; round < 100; round++) {
    size_t made = 0;
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, free_chain, new_chain(4 * MIB, &made)) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
  }
}

static void *use_every_size(void *unused) {
  for (size_t size = 8; size < 32 * KIB; size += size / 4) free(new_filled(size, 't'));
  return unused;
}

static void threads_come_and_go(void) {
  for (int round = 0; round < 3000; round++) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, use_every_size, NULL) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
  }
}

/* Two buffers grow by turns, so that each is in the other's way. */
static void growth_moves_little(void) {
  const size_t step = 4 * KIB;
  const size_t final_size = 48 * MIB;
  char *buffers[2] = {0};
  size_t moved = 0;
  for (size_t size = 0; size < final_size; size += step) {
    for (int i = 0; i < 2; i++) {
      size_t old_address = opaque((size_t)buffers[i]);
      buffers[i] = realloc(buffers[i], size + step);
      EXPECT(buffers[i]);
      moved += (size_t)buffers[i] == old_address ? 0 : size;
      memset(buffers[i] + size, i + 1, step);
    }
    EXPECT(moved < 32 * final_size);
  }
  for (int i = 0; i < 2; i++) EXPECT(is_filled(buffers[i], final_size, i + 1));
}

static void untouched_memory_is_free(void) {
  char *block = calloc(GIB, 1);
  EXPECT(block && !block[GIB / 2]);
  EXPECT(resident_bytes() < 32 * MIB);
}

static pthread_barrier_t meeting;

static void *use_every_size_and_sleep(void *unused) {
  for (size_t size = 8; size < 256 * KIB; size += size / 8) free(new_filled(size, 't'));
  pthread_barrier_wait(&meeting);
  for (;;) pause();
  return unused;
}

static void threads_sleep(void) {
  EXPECT(pthread_barrier_init(&meeting, NULL, 2) == 0);
  for (int i = 0; i < 200; i++) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, use_every_size_and_sleep, NULL) == 0);
    pthread_barrier_wait(&meeting);
  }
}

static void many_sparse_blocks(void) {
  static void *volatile blocks[4000];
  for (size_t i = 0; i < COUNT_OF(blocks); i++) EXPECT((blocks[i] = malloc(300 * KIB)));
}

/* Twice the machine's memory, if the kernel will promise that much. */
static void fork_after_freeing(void) {
  static void *volatile blocks[2048];
  struct sysinfo machine;
  EXPECT(sysinfo(&machine) == 0);
  size_t size = (machine.totalram + machine.totalswap) * machine.mem_unit / COUNT_OF(blocks) * 2;
  for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = malloc(size);
  for (size_t i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
  pid_t child = fork();
  if (!child) _exit(0);
  EXPECT(child > 0 && wait(NULL) == child);
}

/* Each forgotten link leads to all later ones, so realloc must leave no pointer to the first. */
static void forgotten_queue(void) {
  static void **volatile newest;
  newest = realloc(opaque_pointer(malloc(8)), 40);
  for (size_t made = 0; made < 120 * MIB; made += 40) {
    void **link = malloc(40);
    EXPECT(link);
    *link = NULL;
    *newest = link;
    newest = link;
  }
}

/* The frames of snprintf leave the first links where those of malloc will have gaps. */
static void queue_of_numbers(void) {
  struct link {
    struct link *next;
    char text[32];
  } *head = calloc(1, sizeof *head), *tail = head;
  for (size_t i = 0; i < 3000000; i++) {
    struct link *link = malloc(sizeof *link);
    EXPECT(tail && link);
    link->next = NULL;
    snprintf(link->text, sizeof link->text, "%zu", i);
    tail->next = link;
    tail = link;
    if (i > 100 && opaque(strlen(head->text)) < sizeof head->text) head = head->next;
  }
}

static void **volatile last_link;

/* As lazy binding does with the registers of the first call. */
static NOINLINE void begin_and_leave_a_copy(void) {
  void *frame[3 * KIB / sizeof(void *)] = {0};
  frame[0] = last_link = new_filled(40, 0);
  opaque_pointer(frame);
}

static void *forget_links(void *unused) {
  begin_and_leave_a_copy();
  for (size_t made = 0; made < 120 * MIB; made += 40) {
    void **link = new_filled(40, 0);
    *last_link = link;
    last_link = link;
  }
  return unused;
}

static void queue_after_lazy_binding(void) {
  forget_links(NULL);
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, forget_links, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* Run under a limit of about 400 MB. */
static void exhaustion_gives_null(void) {
  for (int round = 0; round < 2; round++) {
    size_t made = 0;
    void **chain = new_chain(GIB, &made);
    EXPECT(errno == ENOMEM && made > 200 * MIB && made < GIB);
    free_chain(chain);
  }
}

/* Run under the same limit, which leaves no room for the usual growth between collections. */
static void exhaustion_collects_first(void) {
  size_t made = 0;
  void **chain = new_chain(260 * MIB, &made);
  EXPECT(made >= 260 * MIB);
  make_garbage(600 * MIB, SIZE);
  free_chain(chain);
}

SCENARIO_MAIN(SCENARIO(freed_memory_goes_back), SCENARIO(other_threads_free),
              SCENARIO(threads_come_and_go), SCENARIO(growth_moves_little),
              SCENARIO(untouched_memory_is_free), SCENARIO(threads_sleep),
              SCENARIO(many_sparse_blocks), SCENARIO(fork_after_freeing), SCENARIO(forgotten_queue),
              SCENARIO(queue_of_numbers), SCENARIO(queue_after_lazy_binding),
              SCENARIO(exhaustion_gives_null), SCENARIO(exhaustion_collects_first))
