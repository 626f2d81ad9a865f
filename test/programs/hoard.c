/* Builds the structures that its arguments name, and exits while it still holds them. A number
 * sets how many blocks the structures after it have. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

enum { SESSION_BYTES = 10000, SLOTS = 4096 };

struct node {
  struct node *next;
  struct node *other;
};

struct session {
  struct session *next;
  char *buffer;
};

static size_t count = 3000;

struct session **session_table;
struct node *chain_head, *tree_top, *left_end, *right_end, *mesh_start;
void **flat_table, *slots[SLOTS], *after_slots, *mixed_head;
struct __attribute__((packed)) {
  char tag[3];
  void *pointer;
} packed;
__thread void *first_local, *per_thread;

static SITE char *new_buffer(void) { return calloc(1, SESSION_BYTES); }

static SITE void add_session(size_t id) {
  struct session *session = malloc(sizeof *session); /* the session's line */
  *session = (struct session){session_table[id % 512], new_buffer()};
  session_table[id % 512] = session;
}

static SITE void sessions(void) {
  if (!session_table) session_table = calloc(512, sizeof(void *));
  for (size_t id = 0; id < count; id++) add_session(id);
}

static SITE struct node *new_node(struct node *next) {
  struct node *node = malloc(sizeof *node);
  *node = (struct node){next, NULL};
  return node;
}

static SITE void chain(void) {
  for (size_t i = 0; i < count; i++) chain_head = new_node(chain_head);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static SITE struct node *branch(size_t size) {
  if (!size) return NULL;
  struct node *node = new_node(branch(size / 2));
  node->other = branch(size - 1 - size / 2);
  return node;
}

static SITE void tree(void) { tree_top = branch(count); }

static SITE void flat(void) {
  flat_table = calloc(count, sizeof(void *));
  for (size_t i = 0; i < count; i++) flat_table[i] = new_node(NULL);
}

static SITE void both_ends(void) {
  for (size_t i = 0; i < count; i++) {
    left_end = new_node(left_end);
    *(left_end->next ? &left_end->next->other : &right_end) = left_end;
  }
}

/* A chain in which each node also points to any other. */
static SITE void mesh(void) {
  struct node **all = calloc(count, sizeof(void *));
  for (size_t i = 0; i < count; i++) all[i] = mesh_start = new_node(mesh_start);
  for (size_t i = 0; i < count; i++) all[i]->other = all[(size_t)random() % count];
  free((void *)all);
}

static SITE void mixed(void) {
  for (size_t i = 0; i < count; i++) {
    void **node = calloc(1 + (size_t)random() % 60, sizeof(void *));
    *node = mixed_head;
    mixed_head = (void *)node;
  }
}

static SITE void variables(void) {
  static void *volatile inner;
  inner = malloc(101);
  for (size_t i = 0; i < SLOTS; i++) slots[i] = malloc(8);
  after_slots = malloc(102);
  packed.pointer = &((char *)malloc(103))[50];
  first_local = malloc(104);
  per_thread = malloc(105);
  (void)inner;
}

static SITE void elsewhere(void) {
  int file = memfd_create("arena", 0);
  if (ftruncate(file, 4096) != 0) abort();
  void **mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  mapped[7] = malloc(201);
  mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapped[7] = malloc(204);
  epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, epoll_create1(0),
            &(struct epoll_event){EPOLLIN, {.ptr = malloc(202)}});
  pthread_key_t key;
  pthread_key_create(&key, NULL);
  pthread_setspecific(key, malloc(203));
}

static void *hold_on_stack(void *ready) {
  per_thread = malloc(301);
  void *volatile held = malloc(302);
  sem_post(ready);
  while (held) pause();
  return NULL;
}

static SITE void thread(void) {
  static sem_t ready;
  sem_init(&ready, 0, 0);
  pthread_create(&(pthread_t){0}, NULL, hold_on_stack, &ready);
  sem_wait(&ready);
}

static SITE void plugin(void) {
  ((void (*)(void))dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW), "plugin_hoard"))();
}

static SITE void lose(void) {
  for (size_t i = 0; i < count; i++) new_node(NULL);
}

/* Frees the chain, and goes on pointing to it. */
static SITE void free_chain(void) {
  for (struct node *node = chain_head, *next; node; node = next) {
    next = node->next;
    free(node);
  }
}

static SITE void move_chain(void) {
  tree_top = chain_head;
  chain_head = NULL;
}

static SITE void index_chain(void) {
  void **slot = flat_table = calloc(count, sizeof(void *));
  for (struct node *node = chain_head; node; node = node->next) *slot++ = node;
}

static SITE void exit_with_local(void) {
  void *volatile local = malloc(303);
  exit(!local);
}

static SITE void exit_within_chain(void) {
  struct node *volatile cursor = chain_head->next;
  exit(!cursor);
}

static SITE void keep(void) {
  ((int (*)(const void *))dlsym(RTLD_DEFAULT, "gleaner_keep"))(malloc(205));
}

/* A block in which a page cannot be read. */
static SITE void guarded(void) {
  void **block = after_slots = memset(aligned_alloc(4096, 3 * 4096UL), 0, 3 * 4096UL);
  block[1100] = malloc(206);
  mprotect(block + 512, 4096, PROT_NONE);
}

static SITE void wait_for_signal(void) {
  puts("ready");
  fflush(stdout);
  for (;;) pause();
}

static SITE void wipe_stack(void) { explicit_bzero(alloca(16384), 16384); }

int main(int argc, char **argv) {
#define STEP(name)                                                                                 \
  { #name, name }
  static const struct {
    const char *name;
    void (*run)(void);
  } steps[] = {STEP(sessions),
               STEP(chain),
               STEP(tree),
               STEP(flat),
               STEP(both_ends),
               STEP(mesh),
               STEP(mixed),
               STEP(variables),
               STEP(elsewhere),
               STEP(thread),
               STEP(plugin),
               STEP(lose),
               STEP(free_chain),
               STEP(move_chain),
               STEP(exit_within_chain),
               STEP(wait_for_signal),
               STEP(index_chain),
               STEP(exit_with_local),
               STEP(keep),
               STEP(guarded)};
  for (int i = 1; i < argc; i++) {
    if (*argv[i] <= '9') count = strtoul(argv[i], NULL, 10);
    for (size_t j = 0; j < sizeof steps / sizeof *steps; j++)
      if (!strcmp(argv[i], steps[j].name)) steps[j].run();
    wipe_stack();
  }
  return 0;
}
