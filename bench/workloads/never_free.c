/* Programs that live on the collector. Each reads its old data again, so that a block reclaimed too
 * early changes the checksum. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "workload.h"

struct pair {
  struct pair *left, *right;
};

static struct pair *new_tree(size_t depth) {
  struct pair *node = checked(malloc(sizeof *node));
  node->left = depth ? new_tree(depth - 1) : NULL;
  node->right = depth ? new_tree(depth - 1) : NULL;
  return node;
}

static uint64_t count_nodes(const struct pair *node) {
  return node ? 1 + count_nodes(node->left) + count_nodes(node->right) : 0;
}

static uint64_t churn_trees(size_t index, const size_t *numbers) {
  enum { SHALLOWEST = 4, DEEPEST = 16, STEP = 4, DEPTHS = (DEEPEST - SHALLOWEST) / STEP + 1 };
  (void)index;
  size_t nodes_per_depth = numbers[2] * 1000000 / numbers[1] / DEPTHS;
  uint64_t sum = 0;
  for (size_t depth = SHALLOWEST; depth <= DEEPEST; depth += STEP)
    for (size_t trees = nodes_per_depth >> (depth + 1); trees; trees--)
      sum += count_nodes(new_tree(depth));
  return sum;
}

/* Short-lived trees beside a long-lived one. */
static uint64_t trees(const size_t *numbers) {
  struct pair *lasting = new_tree(numbers[0]);
  uint64_t sum = sum_over_threads(numbers[1], churn_trees, numbers);
  return sum + count_nodes(lasting);
}

struct entry {
  struct entry *next;
  size_t key;
  size_t length;
  char *text;
};

/* A chained hash table whose strings, of 8 to 512 bytes, are replaced at random. */
static ALWAYS_INLINE uint64_t replace_strings(const size_t *numbers, void (*each_step)(void)) {
  size_t keys = numbers[0];
  size_t buckets = keys / 2 + 1;
  struct entry **table = checked(calloc(buckets, sizeof *table));
  uint64_t random = SEED;
  uint64_t sum = 0;
  for (size_t step = 0; step < keys + numbers[1]; step++) {
    if (each_step) each_step();
    size_t key = step < keys ? step : random_below(&random, keys);
    struct entry **link = &table[key % buckets];
    while (*link && (*link)->key != key) link = &(*link)->next;
    if (*link) sum += (unsigned char)(*link)->text[(*link)->length - 1];
    struct entry *entry = checked(malloc(sizeof *entry));
    *entry = (struct entry){*link ? (*link)->next : NULL, key, random_size(&random, 8, 6), NULL};
    entry->text = memset(checked(malloc(entry->length)), 'a' + (int)(step % 26), entry->length);
    *link = entry;
  }
  return sum;
}

static uint64_t hash(const size_t *numbers) { return replace_strings(numbers, NULL); }

static double longest_stall;

static void look_at_clock(void) {
  static double before;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  double now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
  if (before > 0 && now - before > longest_stall) longest_stall = now - before;
  before = now;
}

/* The same, and writes the longest time that one step took to standard error. */
static uint64_t stall(const size_t *numbers) {
  uint64_t sum = replace_strings(numbers, look_at_clock);
  fprintf(stderr, "%f\n", longest_stall);
  return sum;
}

struct version {
  const struct version *child[2];
  size_t key;
  size_t value;
};

static const struct version *with_value(const struct version *old, size_t key, size_t value,
                                        uint64_t *replaced) {
  struct version *copy = checked(malloc(sizeof *copy));
  *copy = old ? *old : (struct version){.key = key};
  if (key == copy->key) {
    *replaced += copy->value;
    copy->value = value;
  } else {
    copy->child[key > copy->key] = with_value(copy->child[key > copy->key], key, value, replaced);
  }
  return copy;
}

/* A search tree in which each update copies the path from the root. */
static uint64_t persistent(const size_t *numbers) {
  const struct version *root = NULL;
  uint64_t random = SEED;
  uint64_t sum = 0;
  for (size_t step = 0; step < numbers[1]; step++)
    root = with_value(root, random_below(&random, numbers[0]), step, &sum);
  return sum;
}

struct cell {
  struct cell *next;
  uint64_t value;
};

static struct cell *cons(uint64_t value, struct cell *next) {
  struct cell *cell = checked(malloc(sizeof *cell));
  *cell = (struct cell){next, value};
  return cell;
}

/* A long list, mapped to a new one again and again. No marker can share or prefetch it. */
static uint64_t lists(const size_t *numbers) {
  struct cell *list = NULL;
  for (size_t i = 0; i < numbers[0]; i++) list = cons(i, list);
  uint64_t sum = 0;
  for (size_t round = 0; round < numbers[1]; round++) {
    struct cell *mapped = NULL;
    for (; list; list = list->next) {
      sum += list->value;
      mapped = cons(list->value ^ round, mapped);
    }
    list = mapped;
  }
  return sum;
}

/* Buffers of 32 KiB to 4 MiB that hold noise and no pointers. */
static uint64_t buffers(const size_t *numbers) {
  enum { NOISE_WORDS = 4 * MIB / sizeof(uint64_t) };
  uint64_t random = SEED;
  uint64_t *noise = checked(malloc(NOISE_WORDS * sizeof *noise));
  for (size_t i = 0; i < NOISE_WORDS; i++) noise[i] = next_random(&random);
  unsigned char **kept = checked(calloc(numbers[0], sizeof *kept));
  uint64_t sum = 0;
  for (size_t step = 0; step < numbers[1]; step++) {
    unsigned char **slot = &kept[random_below(&random, numbers[0])];
    if (*slot) sum += (*slot)[step % (32 * KIB)];
    size_t size = random_size(&random, 32 * KIB, 7);
    *slot = memcpy(checked(malloc(size)), noise, size);
  }
  return sum;
}

/* Documents that are arrays of short words, grown with realloc. */
static uint64_t documents(const size_t *numbers) {
  char ***kept = checked(calloc(numbers[0], sizeof *kept));
  uint64_t random = SEED;
  uint64_t sum = 0;
  for (size_t step = 0; step < numbers[1]; step++) {
    char **words = NULL;
    size_t count = random_size(&random, 4, 7);
    for (size_t i = 0; i < count; i++) {
      if (i == 0 || is_power_of_two(i))
        words = checked(realloc(words, max_size(1, 2 * i) * sizeof *words));
      size_t length = random_size(&random, 3, 4);
      words[i] = memset(checked(malloc(length)), 'a' + (int)(length % 26), length);
    }
    char ***slot = &kept[random_below(&random, numbers[0])];
    if (*slot) sum += (unsigned char)(*slot)[step % 4][0];
    *slot = words;
  }
  return sum;
}

struct vertex {
  size_t value;
  size_t degree;
  struct vertex **neighbours;
};

/* Vertices whose lists of neighbours are rewritten, so that old data keeps pointing to new. */
static uint64_t graph(const size_t *numbers) {
  struct vertex **vertices = checked(calloc(numbers[0], sizeof *vertices));
  for (size_t i = 0; i < numbers[0]; i++)
    *(vertices[i] = checked(malloc(sizeof **vertices))) = (struct vertex){.value = i};
  uint64_t random = SEED;
  uint64_t sum = 0;
  for (size_t step = 0; step < numbers[1]; step++) {
    struct vertex *vertex = vertices[step % numbers[0]];
    if (vertex->degree) sum += vertex->neighbours[vertex->degree - 1]->value;
    vertex->degree = random_size(&random, 1, 4);
    vertex->neighbours = checked(malloc(vertex->degree * sizeof *vertices));
    for (size_t i = 0; i < vertex->degree; i++)
      vertex->neighbours[i] = vertices[random_below(&random, numbers[0])];
  }
  return sum;
}

struct message {
  struct message *next;
  char *body;
};

/* Messages that wait their turn, so that everything lives equally long. */
static uint64_t queue(const size_t *numbers) {
  struct message *head = checked(calloc(1, sizeof *head));
  struct message *tail = head;
  uint64_t random = SEED;
  uint64_t sum = 0;
  for (size_t step = 0; step < numbers[1]; step++) {
    size_t length = random_size(&random, 24, 4);
    tail->body = memset(checked(malloc(length)), 'a' + (int)(step % 26), length);
    tail = tail->next = checked(calloc(1, sizeof *tail));
    if (step < numbers[0]) continue;
    struct message *served = head;
    head = served->next;
    sum += (unsigned char)served->body[20];
    /* Or else one stale pointer would keep every later message, under any such collector. */
    *(struct message *volatile *)&served->next = NULL;
  }
  return sum;
}

const struct workload workloads[] = {
    {"trees", "LASTING_DEPTH THREADS MILLION_NODES", trees},
    {"hash", "KEYS REPLACEMENTS", hash},
    {"persistent", "KEYS UPDATES", persistent},
    {"lists", "LENGTH ROUNDS", lists},
    {"buffers", "KEPT STEPS", buffers},
    {"documents", "KEPT STEPS", documents},
    {"graph", "VERTICES STEPS", graph},
    {"queue", "LENGTH STEPS", queue},
    {"stall", "KEYS REPLACEMENTS", stall},
    {0},
};
