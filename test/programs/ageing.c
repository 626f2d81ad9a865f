/* Old data that changes or dies while collections are partial, or run beside the program. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "scenario.h"

enum { LEAF_BYTES = 40, NODES = 600000 };

struct node {
  char *leaf;
  size_t serial;
};

static struct node **new_nodes(void) {
  struct node **nodes = new_filled(NODES * sizeof(void *), 0);
  for (size_t i = 0; i < NODES; i++) nodes[i] = new_filled(sizeof **nodes, 0);
  return nodes;
}

static void expect_intact(const struct node *node) {
  EXPECT(!node->leaf || is_filled(node->leaf, LEAF_BYTES, (int)(node->serial % 200)));
}

/* The only pointers to young blocks are in old ones, and move between them. */
static void old_points_to_young(void) {
  struct node **nodes = new_nodes();
  unsigned seed = 1;
  for (size_t serial = 0; serial < 40000; serial++) {
    struct node *from = nodes[(size_t)rand_r(&seed) % 4096 * 128];
    struct node *to = nodes[(size_t)rand_r(&seed) % 4096 * 128 + 1];
    expect_intact(from);
    expect_intact(to);
    *to = *from;
    *from = (struct node){new_filled(LEAF_BYTES, (int)(serial % 200)), serial};
    make_garbage(10 * KIB, LEAF_BYTES);
  }
  for (size_t i = 0; i < NODES; i++) expect_intact(nodes[i]);
}

/* Eight generations, each of which settles and then dies. */
static void old_dies(void) {
  for (int generation = 0; generation < 8; generation++) {
    struct node **nodes = new_nodes();
    make_garbage(100 * MIB, 200);
    memset(opaque_pointer(nodes), 0, NODES * sizeof(void *));
  }
}

/* The pointers are in a page that a copy of the process does not see as it was. */
static void keep_in(char **page) {
  enum { SLOTS = 64 };
  static char *elsewhere[SLOTS];
  EXPECT(page != MAP_FAILED);
  struct node **ballast = new_nodes();
  for (int i = 0; i < SLOTS; i++) page[i] = new_filled(LEAF_BYTES, i);
  for (int round = 0; round < 600; round++) {
    char **from = round % 2 ? elsewhere : page;
    char **to = round % 2 ? page : elsewhere;
    make_garbage(MIB / 2, LEAF_BYTES);
    for (int i = 0; i < SLOTS; i++) EXPECT(is_filled(from[i], LEAF_BYTES, i));
    memcpy(opaque_pointer(to), from, sizeof elsewhere);
    memset(opaque_pointer(from), 0, sizeof elsewhere);
  }
  EXPECT(ballast[0]);
}

static char **new_page(int sharing, int advice) {
  char **page = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  EXPECT(madvise(page, 4 * KIB, advice) == 0);
  return page;
}

static void shared_page(void) { keep_in(new_page(MAP_SHARED, MADV_NORMAL)); }
static void wiped_page(void) { keep_in(new_page(MAP_PRIVATE, MADV_WIPEONFORK)); }
static void unforked_page(void) { keep_in(new_page(MAP_PRIVATE, MADV_DONTFORK)); }

static void on_child(int number) {
  (void)number;
  _exit(EXIT_FAILURE);
}

static void no_child_is_seen(void) {
  signal(SIGCHLD, on_child);
  struct node **ballast = new_nodes();
  int ends[2];
  for (int round = 0; round < 200; round++) {
    EXPECT(pipe2(ends, O_NONBLOCK) == 0);
    make_garbage(MIB, LEAF_BYTES);
    EXPECT(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    EXPECT(close(ends[1]) == 0 && read(ends[0], &round, 1) == 0 && close(ends[0]) == 0);
  }
  EXPECT(ballast[0]);
  execl("/proc/self/exe", "ageing", "has_no_child", NULL);
  EXPECT(false);
}

static void has_no_child(void) { EXPECT(waitpid(-1, NULL, WNOHANG | __WALL) < 0); }

SCENARIO_MAIN(SCENARIO(old_points_to_young), SCENARIO(old_dies), SCENARIO(shared_page),
              SCENARIO(wiped_page), SCENARIO(unforked_page), SCENARIO(no_child_is_seen),
              SCENARIO(has_no_child))
