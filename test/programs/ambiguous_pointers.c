/* Live data that only encoded or ambiguous references lead to. It is allocated by the same call as
 * a leak, which reuses its memory if it is reclaimed. */
#include <pthread.h>
#include <sys/wait.h>

#include "random_data.h"
#include "scenario.h"

#define NUMBER scenario_numbers[0]

#define TAG ((uintptr_t)0x1234 << 48)
#define NAN_TAG_47 ((uintptr_t)0x1fff3 << 47)
#define LIST_BYTES (24 * MIB)
enum { NODE_BYTES = 1000, LIST_LENGTH = LIST_BYTES / NODE_BYTES, DIMENSION = 24 };

struct node {
  uintptr_t next;
  size_t serial;
  char payload[NODE_BYTES - 2 * sizeof(size_t)];
};

static NOINLINE void *allocate_block(size_t size) { return new_filled(size, '#'); }

static NOINLINE void wipe_stack(void) {
  char frames[64 * KIB] = "";
  opaque_pointer(frames);
}

static void leak_blocks(size_t size) {
  for (size_t total = 0; total < 160 * MIB; total += max_size(size, 64)) allocate_block(size);
}

static void wipe_stack_and_leak(size_t size) {
  wipe_stack();
  leak_blocks(size);
}

/* A link is (address >> link_shift) + link_addend. */
static unsigned link_shift;
static uintptr_t link_addend;
static struct node *volatile last_node;

static struct node *decode_link(uintptr_t link) {
  return (struct node *)((link - link_addend) << link_shift);
}

static NOINLINE uintptr_t create_list(bool has_random_payload) {
  uintptr_t link = 0;
  for (size_t serial = LIST_LENGTH; serial--;) {
    struct node *node = allocate_block(sizeof *node);
    if (has_random_payload) fill_with_random_bytes(node, sizeof *node);
    /* So the list leads to reachable data, as the dequeued nodes of a queue do. */
    if (!link) last_node = node;
    node->next = link;
    node->serial = serial;
    link = ((uintptr_t)node >> link_shift) + link_addend;
  }
  return link;
}

static NOINLINE void verify_list(uintptr_t link) {
  for (size_t serial = 0; serial < LIST_LENGTH; serial++, link = decode_link(link)->next)
    EXPECT(decode_link(link)->serial == serial);
}

static void check_list(bool has_random_payload) {
  volatile uintptr_t link = create_list(has_random_payload);
  wipe_stack_and_leak(NODE_BYTES);
  verify_list(link);
}

static void nan_boxed_list(void) {
  link_addend = NAN_TAG_47;
  check_list(NUMBER);
}

static void shifted_list(void) {
  link_shift = (unsigned)NUMBER;
  check_list(false);
}

static void tagged_list_of_random_data(void) {
  link_addend = TAG;
  check_list(true);
}

/* A vector of DIMENSION elements of NUMBER bytes at level 0, and of one-based vectors above. */
static NOINLINE char *create_one_based(unsigned level) {
  size_t element_size = level ? sizeof(char *) : NUMBER;
  char **vector = allocate_block(DIMENSION * element_size);
  memset(vector, 'v', DIMENSION * element_size);
  for (size_t i = 0; level && i < DIMENSION; i++) {
    /* The base lies in this block, which does not keep the vector. */
    allocate_block(DIMENSION * (level > 1 ? sizeof(char *) : NUMBER));
    vector[i] = create_one_based(level - 1);
  }
  return (char *)opaque((uintptr_t)vector - element_size);
}

static NOINLINE void verify_one_based(char *base, unsigned level) {
  if (!level) EXPECT(is_filled(base + NUMBER, DIMENSION * NUMBER, 'v'));
  for (size_t i = 1; level && i <= DIMENSION; i++) verify_one_based(((char **)base)[i], level - 1);
}

static void one_based_tensor(void) {
  char *volatile base = create_one_based(2);
  wipe_stack_and_leak(DIMENSION * NUMBER);
  leak_blocks(DIMENSION * sizeof(char *));
  verify_one_based(base, 2);
}

static char *volatile random_data;

static NOINLINE void store_list_in_random_data(size_t offset, uintptr_t tag) {
  random_data = fill_with_random_bytes(allocate_block(MIB), MIB);
  uintptr_t word = create_list(false) | tag;
  memcpy(random_data + offset, &word, sizeof word);
}

/* NUMBER: 0 for a packed pointer, 1 for a NaN box, and 2 for a tagged pointer at the data's start.
 */
static void list_in_random_data(void) {
  const size_t offsets[] = {5003, 5000, 0};
  const uintptr_t tags[] = {0, (uintptr_t)0xfffc << 48, TAG};
  store_list_in_random_data(offsets[NUMBER], tags[NUMBER]);
  wipe_stack_and_leak(NODE_BYTES);
  uintptr_t word;
  memcpy(&word, random_data + offsets[NUMBER], sizeof word);
  verify_list(word ^ tags[NUMBER]);
}

static void tagged_cursor_in_large_block(void) {
  static volatile uintptr_t cursor;
  cursor = ((uintptr_t)memset(allocate_block(8 * MIB), 'c', 8 * MIB) + 5 * MIB) | TAG;
  wipe_stack_and_leak(8 * MIB);
  EXPECT(is_filled((char *)(cursor ^ TAG) - 5 * MIB, 8 * MIB, 'c'));
}

/* Where a suspended coroutine would have it, if its stack were cut from the thread's. */
static void list_below_stack_pointer(void) {
  volatile uintptr_t *slot = (uintptr_t *)opaque((uintptr_t)__builtin_frame_address(0) - 128 * KIB);
  *slot = create_list(false);
  wipe_stack_and_leak(NODE_BYTES);
  verify_list(*slot);
}

/* The list grows at its reachable end, just as a queue does. */
static void extend_list_and_leak(void) {
  wipe_stack();
  for (size_t total = 0; total < 160 * MIB; total += NODE_BYTES) {
    struct node *node = allocate_block(NODE_BYTES);
    if (total % (1000 * (size_t)NODE_BYTES)) continue;
    last_node->next = (uintptr_t)node;
    last_node = node;
  }
}

static volatile bool has_created_list;

static void *return_list(void *unused) {
  (void)unused;
  uintptr_t link = create_list(false);
  has_created_list = true;
  return (void *)link;
}

static void list_awaiting_join(void) {
  pthread_t thread;
  void *result = NULL;
  EXPECT(pthread_create(&thread, NULL, return_list, NULL) == 0);
  while (!has_created_list) usleep(1000);
  usleep(100000);
  extend_list_and_leak();
  EXPECT(pthread_join(thread, &result) == 0);
  verify_list((uintptr_t)result);
}

static volatile uintptr_t *volatile slot_on_other_stack;

static void *hold_list(void *unused) {
  volatile uintptr_t link = create_list(false);
  wipe_stack();
  slot_on_other_stack = &link;
  while (slot_on_other_stack) usleep(1000);
  return unused;
}

static void list_on_stack_after_fork(void) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, hold_list, NULL) == 0);
  while (!slot_on_other_stack) usleep(1000);
  pid_t child = fork();
  if (!child) {
    extend_list_and_leak();
    verify_list(*slot_on_other_stack);
    _exit(EXIT_SUCCESS);
  }
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  leak_blocks(NODE_BYTES);
}

static NOINLINE uintptr_t create_freed_list(void) {
  uintptr_t first = create_list(false);
  for (uintptr_t link = first, next; link; link = next) {
    next = decode_link(link)->next;
    free(decode_link(link));
  }
  return first;
}

/* For free=safe. */
static void freed_list(void) {
  volatile uintptr_t link = create_freed_list();
  wipe_stack_and_leak(NODE_BYTES);
  verify_list(link);
}

SCENARIO_MAIN(SCENARIO(nan_boxed_list), SCENARIO(shifted_list),
              SCENARIO(tagged_list_of_random_data), SCENARIO(one_based_tensor),
              SCENARIO(list_in_random_data), SCENARIO(tagged_cursor_in_large_block),
              SCENARIO(list_below_stack_pointer), SCENARIO(list_awaiting_join),
              SCENARIO(list_on_stack_after_fork), SCENARIO(freed_list))
