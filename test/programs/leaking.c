/* Programs that leak LEAKED_BYTES in different shapes, and check what they still hold. They are run
 * as `leaking SCENARIO [NUMBER]`. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point.
#include <pthread.h>

#include "scenario.h"

#define LEAKED_BYTES (800 * MIB)

struct node {
  struct node *next;
  struct node *previous;
  char *payload;
  size_t serial;
};

static uint64_t next_random(void) {
  static __thread uint64_t state = 1;
  return (state = state * HASH_MULTIPLIER + 1) >> 16;
}

/* SIZE */
static void one_site(void) {
  for (size_t i = 0; i < LEAKED_BYTES / max_size(scenario_numbers[0], 32); i++)
    *(size_t *)new_filled(scenario_numbers[0], '#') = i;
}

/* A call chain of three functions, each of 16 variants, gives 4096 sites. */
#define EACH_VARIANT(X)                                                                            \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { VARIANT_COUNT = 16, SITE_COUNT = 4096, SITE_BLOCK_BYTES = 200 };

#define DEFINE_INNER(n)                                                                            \
  static NOINLINE void leak_inner_##n(size_t site) {                                               \
    new_filled(SITE_BLOCK_BYTES, (int)site + (n));                                                 \
  }
#define LIST_INNER(n) leak_inner_##n,
EACH_VARIANT(DEFINE_INNER)
static void (*const inner_variants[])(size_t) = {EACH_VARIANT(LIST_INNER)};

#define DEFINE_CALLER(level, callees, n)                                                           \
  static NOINLINE void leak_##level##_##n(size_t site) {                                           \
    (callees)[site % VARIANT_COUNT](site / VARIANT_COUNT);                                         \
    opaque(n);                                                                                     \
  }
#define DEFINE_MIDDLE(n) DEFINE_CALLER(middle, inner_variants, n)
#define LIST_MIDDLE(n) leak_middle_##n,
EACH_VARIANT(DEFINE_MIDDLE)
static void (*const middle_variants[])(size_t) = {EACH_VARIANT(LIST_MIDDLE)};

#define DEFINE_OUTER(n) DEFINE_CALLER(outer, middle_variants, n)
#define LIST_OUTER(n) leak_outer_##n,
EACH_VARIANT(DEFINE_OUTER)
static void (*const outer_variants[])(size_t) = {EACH_VARIANT(LIST_OUTER)};

static void leak_from_site(size_t site) {
  outer_variants[site % VARIANT_COUNT](site / VARIANT_COUNT);
}

static void many_sites_at_random(void) {
  for (size_t i = 0; i < LEAKED_BYTES / SITE_BLOCK_BYTES; i++)
    leak_from_site(next_random() % SITE_COUNT);
}

static void many_sites_in_turn(void) {
  for (size_t site = 0; site < SITE_COUNT; site++)
    for (size_t i = 0; i < LEAKED_BYTES / SITE_BLOCK_BYTES / SITE_COUNT; i++) leak_from_site(site);
}

static NOINLINE struct node *create_node(size_t payload_bytes) {
  char *payload = new_filled(payload_bytes, 'p');
  struct node *node = new_filled(sizeof *node, 0);
  node->payload = payload;
  return node;
}

/* PAYLOAD_BYTES. A head from one site holds a ring from another, whose nodes point back to it. */
static void structures(void) {
  enum { RING_LENGTH = 5 };
  size_t bytes = RING_LENGTH * (scenario_numbers[0] + 48);
  for (size_t i = 0; i < LEAKED_BYTES / bytes; i++) {
    struct node *head = new_filled(sizeof *head, 0);
    head->next = head;
    for (size_t j = 0; j < opaque(RING_LENGTH); j++) {
      struct node *node = create_node(scenario_numbers[0]);
      node->next = head->next;
      head->next = head->next->previous = node;
    }
    opaque_pointer(head);
  }
}

/* MIB. Each burst is one list, which is live until it is complete. */
static void bursts(void) {
  static struct node *volatile list;
  size_t length = scenario_numbers[0] * MIB / 256;
  for (size_t burst = 0; burst < LEAKED_BYTES / MIB / scenario_numbers[0]; burst++) {
    for (size_t i = 0; i < length; i++) {
      struct node *node = create_node(200);
      *node = (struct node){.next = list, .payload = node->payload, .serial = i};
      list = node;
    }
    for (size_t i = length; i--; list = list->next) EXPECT(list->serial == i);
  }
}

/* The dummy first node has a site of its own, and so have a few later ones. */
static void queue_with_dummy_node(void) {
  enum { LENGTH = 1000, RARE_INTERVAL = 300000 };
  static struct node *volatile head;
  static struct node *volatile tail;
  free(new_filled(8 * MIB, 0)); /* Ends the start-up phase, in which blocks have no site. */
  head = tail = new_filled(sizeof *head, 0);
  for (size_t i = 1; i < LEAKED_BYTES / 256; i++) {
    tail = tail->next = i % RARE_INTERVAL ? create_node(200) : calloc(1, sizeof *tail);
    tail->serial = i;
    if (i <= LENGTH) continue;
    head = head->next;
    EXPECT(head->serial == i - LENGTH && (!head->payload || is_filled(head->payload, 200, 'p')));
  }
}

static void one_percent(void) {
  enum { SLOT_COUNT = 10000, SIZE = 4000 };
  static char *slots[SLOT_COUNT];
  for (size_t i = 0; i < 100 * (LEAKED_BYTES / 2) / SIZE; i++) {
    char **slot = &slots[next_random() % SLOT_COUNT];
    EXPECT(!*slot || **slot == 's');
    if (next_random() % 100) free(*slot);
    *slot = malloc(SIZE);
    **slot = (*slot)[SIZE - 1] = 's';
  }
}

/* SIZE. Live data from 64 sites' worth of buffers changes size and contents all the time. */
static void beside_fluctuating_data(void) {
  enum { BUFFER_COUNT = 64 };
  static uint64_t *buffers[BUFFER_COUNT];
  size_t leaks_per_step = max_size(64 * KIB / scenario_numbers[0], 1);
  for (size_t step = 0; step < LEAKED_BYTES / scenario_numbers[0] / leaks_per_step; step++) {
    uint64_t **buffer = &buffers[next_random() % BUFFER_COUNT];
    size_t length = 1 + next_random() % 8192;
    free(*buffer);
    *buffer = calloc(length, sizeof **buffer);
    for (size_t i = 0; i < length; i++) (*buffer)[i] = next_random();
    for (size_t i = 0; i < opaque(leaks_per_step); i++) new_filled(scenario_numbers[0], '#');
  }
}

static void *leak_share(void *unused) {
  for (size_t i = 0; i < LEAKED_BYTES / scenario_numbers[0] / 500; i++)
    opaque_pointer(create_node(next_random() % 900));
  return unused;
}

/* THREAD_COUNT */
static void threads(void) {
  pthread_t all[64];
  for (size_t i = 0; i < scenario_numbers[0]; i++)
    EXPECT(pthread_create(&all[i], NULL, leak_share, NULL) == 0);
  for (size_t i = 0; i < scenario_numbers[0]; i++) pthread_join(all[i], NULL);
}

SCENARIO_MAIN(SCENARIO(one_site), SCENARIO(many_sites_at_random), SCENARIO(many_sites_in_turn),
              SCENARIO(structures), SCENARIO(bursts), SCENARIO(queue_with_dummy_node),
              SCENARIO(one_percent), SCENARIO(beside_fluctuating_data), SCENARIO(threads))
// NOLINTEND(clang-analyzer-unix.Malloc)
