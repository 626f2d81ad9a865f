/* Garbage that a false or stale pointer leads to: retention SCENARIO SHOULD_FREE [SIZE [VARIANT]].
 * With SHOULD_FREE the program frees what it would leak, for free=safe. The test checks peak RSS.
 */
#include <pthread.h>
#include <semaphore.h>

#include "random_data.h"
#include "scenario.h"

#define SHOULD_FREE scenario_numbers[0]
#define SIZE scenario_numbers[1]
#define VARIANT scenario_numbers[2]

#define GARBAGE_BYTES (512 * MIB)
#define RANDOM_DATA_BYTES (32 * MIB)
enum { QUEUE_LENGTH = 2000, NODE_BYTES = 232, POINTER_COUNT = 64 };

struct node {
  size_t serial;
  struct node *next;
  const void *owner;
  const char *payload_end;
};

static struct node *head;
static struct node *tail;
static size_t enqueued_count;
static bool has_end_pointers;
static void *volatile live_data;

static void discard_block(void *block) {
  if (SHOULD_FREE) free(block);
}

/* Nodes have two sizes, and each points to a live block too. */
static NOINLINE void advance_queue(size_t step_count) {
  static const void *owner;
  if (!owner) owner = new_filled(NODE_BYTES, 0);
  while (step_count--) {
    size_t size = NODE_BYTES + enqueued_count % 2 * 16;
    struct node *node = new_filled(size, 0);
    *node =
        (struct node){enqueued_count++, NULL, owner, has_end_pointers ? (char *)node + size : NULL};
    tail = *(tail ? &tail->next : &head) = node;
    if (enqueued_count <= QUEUE_LENGTH) continue;
    node = head;
    head = head->next;
    EXPECT(node->serial == enqueued_count - QUEUE_LENGTH - 1);
    discard_block(node);
  }
}

static void run_queue(size_t garbage_bytes) { advance_queue(garbage_bytes / NODE_BYTES); }

/* In blocks of SIZE. */
static NOINLINE void create_random_data(size_t total_bytes) {
  void **blocks = new_filled((total_bytes / SIZE + 1) * sizeof *blocks, 0);
  blocks[0] = live_data;
  live_data = blocks;
  for (size_t i = 1; i <= total_bytes / SIZE; i++)
    blocks[i] = fill_with_random_bytes(new_filled(SIZE, 0), SIZE);
}

static void random_buffers(void) {
  for (size_t total = 0; total < GARBAGE_BYTES; total += SIZE) {
    discard_block(live_data);
    live_data = fill_with_random_bytes(new_filled(SIZE, 0), SIZE);
  }
}

/* VARIANT is the number of steps in which the data is created; 0 creates it before the queue. */
static void queue_beside_random_data(void) {
  size_t step_count = max_size(VARIANT, 1);
  for (size_t step = 0; step < step_count; step++) {
    if (VARIANT) run_queue(16 * MIB);
    create_random_data(RANDOM_DATA_BYTES / step_count);
  }
  run_queue(GARBAGE_BYTES);
}

static NOINLINE struct node *create_list(size_t total_bytes) {
  struct node *list = NULL;
  for (size_t total = 0; total < total_bytes; total += NODE_BYTES) {
    struct node *node = new_filled(NODE_BYTES, 0);
    node->next = list;
    list = node;
  }
  return list;
}

/* No list leads to live data, but nearly each has a false pointer into it. */
static void lists_beside_random_data(void) {
  create_random_data(4 * RANDOM_DATA_BYTES);
  for (size_t total = 0; total < 2 * GARBAGE_BYTES; total += 16 * MIB)
    for (struct node *list = create_list(16 * MIB), *next; list; list = next) {
      next = list->next;
      discard_block(list);
    }
}

static sem_t has_printed;
static __thread struct node *volatile printed_node;

static void *print_node(void *node) {
  char text[64];
  printed_node = node;
  EXPECT(snprintf(text, sizeof text, "%p", node) > 0);
  sem_post(&has_printed);
  return NULL;
}

/* VARIANT: 0 joins the thread, 1 detaches it, and 2 does neither. */
static void queue_after_thread(void) {
  pthread_t thread;
  advance_queue(POINTER_COUNT);
  EXPECT(sem_init(&has_printed, 0, 0) == 0 && pthread_create(&thread, NULL, print_node, head) == 0);
  if (VARIANT == 0) EXPECT(pthread_join(thread, NULL) == 0);
  if (VARIANT == 1) EXPECT(pthread_detach(thread) == 0);
  sem_wait(&has_printed);
  usleep(100000);
  run_queue(GARBAGE_BYTES);
}

/* What `function` leaves on the stack then lies below all later frames. A stale pointer in the
 * padding of a live frame could not be told from a real one. */
static NOINLINE void call_below_large_frame(void (*function)(void)) {
  char frame[16 * KIB] = "";
  function();
  opaque_pointer(frame);
}

static NOINLINE void print_head(void) {
  FILE *stream = fopen("/dev/null", "w");
  EXPECT(stream && setvbuf(stream, NULL, _IONBF, 0) == 0);
  EXPECT(fprintf(stream, "%zu %s %f\n", head->serial, (const char *)(head + 1), 0.5) > 0);
  EXPECT(fclose(stream) == 0);
}

static void queue_after_fprintf(void) {
  advance_queue(POINTER_COUNT);
  call_below_large_frame(print_head);
  run_queue(GARBAGE_BYTES);
}

static int compare_serials(const void *a, const void *b) {
  size_t left = (*(struct node *const *)a)->serial, right = (*(struct node *const *)b)->serial;
  return (left < right) - (left > right);
}

/* qsort has a temporary copy on the stack for a short array, and in a block for a longer one. */
static NOINLINE void sort_nodes(void) {
  size_t count = SIZE;
  struct node **nodes = new_filled(count * sizeof(struct node *), 0);
  nodes[0] = head;
  for (size_t i = 1; i < count; i++) nodes[i] = nodes[i - 1]->next;
  qsort(nodes, count, sizeof(struct node *), compare_serials);
  EXPECT(nodes[count - 1] == head);
  free(nodes);
}

/* SIZE is the number of nodes. */
static void queue_after_qsort(void) {
  advance_queue(QUEUE_LENGTH);
  call_below_large_frame(sort_nodes);
  live_data = malloc(SIZE * sizeof(struct node *));
  run_queue(GARBAGE_BYTES);
}

static NOINLINE void free_pointer_array(void) {
  struct node *volatile *array = new_filled(SIZE, 0);
  for (size_t i = 0; i < SIZE / sizeof(struct node *); i++) array[i] = head;
  free((void *)array);
}

/* Long-lived blocks, written only at their start, reuse a freed array of pointers. VARIANT: 1 gets
 * them from realloc, and 2 waits until the program has freed and leaked much. */
static void queue_after_reuse(void) {
  static char *volatile names[POINTER_COUNT];
  for (size_t i = 0; VARIANT == 2 && i < 100000; i++) free(new_filled(40, 0));
  advance_queue(VARIANT == 2 ? 128 * MIB / NODE_BYTES : POINTER_COUNT);
  free_pointer_array();
  for (size_t i = 0; i < min_size(COUNT_OF(names), 16 * MIB / SIZE); i++) {
    names[i] = realloc(VARIANT == 1 ? new_filled(8, 0) : NULL, SIZE);
    EXPECT(names[i]);
    names[i][0] = 0;
  }
  run_queue(GARBAGE_BYTES);
}

/* Each node, and some long-lived blocks among them, point just below their neighbour. */
static void queue_with_end_pointers(void) {
  static const char *volatile buffer_ends[POINTER_COUNT];
  has_end_pointers = true;
  for (size_t i = 0; i < COUNT_OF(buffer_ends); i++) {
    buffer_ends[i] = (char *)new_filled(NODE_BYTES, 0) + NODE_BYTES;
    run_queue(GARBAGE_BYTES / COUNT_OF(buffer_ends));
  }
}

/* Only free=safe can tell that the pointer is stale. */
static void queue_behind_stale_global(void) {
  advance_queue(POINTER_COUNT);
  live_data = head;
  run_queue(GARBAGE_BYTES);
}

/* The chain has no one link field, so it is not taken for a queue, and all of it is retained. */
static void chain_behind_dead_frame(void) {
  void **volatile *slot = opaque_pointer((char *)__builtin_frame_address(0) - 128 * KIB);
  *slot = live_data = new_filled(NODE_BYTES, 0);
  for (size_t i = 0; i < 48 * MIB / NODE_BYTES; i++) {
    void **previous = live_data;
    previous[i % 2] = live_data = new_filled(NODE_BYTES, 0);
  }
  EXPECT(puts("ready") >= 0 && fflush(stdout) == 0);
  for (;;) pause();
}

SCENARIO_MAIN(SCENARIO(chain_behind_dead_frame), SCENARIO(random_buffers),
              SCENARIO(queue_beside_random_data), SCENARIO(lists_beside_random_data),
              SCENARIO(queue_after_thread), SCENARIO(queue_after_fprintf),
              SCENARIO(queue_after_qsort), SCENARIO(queue_after_reuse),
              SCENARIO(queue_with_end_pointers), SCENARIO(queue_behind_stale_global))
