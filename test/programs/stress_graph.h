/* A checksummed graph that any number of threads change at once, without locks. */
#ifndef GLEANER_TEST_PROGRAMS_STRESS_GRAPH_H
#define GLEANER_TEST_PROGRAMS_STRESS_GRAPH_H

#include <stdatomic.h>
#include <sys/mman.h>

#include "scenario.h"

enum { EDGES = 3, TOP_LEVEL = 3, TABLES = 3, ROOTS_PER_TABLE = 128, TAG_SHIFT = 48 };

/* 0, or a pointer into a node with the low bits of its serial number on top. So a node that was
 * reclaimed is noticed even when another has taken its place. */
typedef uintptr_t edge;

/* Edges lead only to the level below, which bounds what is alive. */
struct node {
  struct node *self; /* Makes all garbage cyclic. */
  uint64_t serial;
  uint64_t checksum;
  size_t size;
  unsigned level;
  _Atomic edge edges[EDGES];
  unsigned char payload[];
};

/* In the data segment, in a mapping and in a block. */
static _Atomic edge *tables[TABLES];

static inline size_t below(unsigned *seed, size_t limit) { return (size_t)rand_r(seed) % limit; }

static inline uint64_t checksum_of(const struct node *node) {
  return ((node->serial * 31 + node->size) * 31 + node->level) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline struct node *checked_target(edge link) {
  uint16_t tag = (uint16_t)(link >> TAG_SHIFT);
  struct node *node = (void *)((link ^ (edge)tag << TAG_SHIFT) - tag % sizeof *node);
  EXPECT(node->self == node && (uint16_t)node->serial == tag);
  EXPECT(node->checksum == checksum_of(node) && is_filled(node->payload, node->size, tag));
  return node;
}

static inline void check_tree(edge link, unsigned level) {
  if (!link) return;
  struct node *node = checked_target(link);
  EXPECT(node->level == level);
  for (size_t i = 0; i < EDGES && level; i++) check_tree(node->edges[i], level - 1);
}

/* Incomplete if there is no memory. */
static inline edge new_tree(unsigned *seed, unsigned level) {
  static _Atomic uint64_t serials;
  size_t size = below(seed, below(seed, 2000) ? (size_t)16 << below(seed, 7) : 200 * KIB);
  struct node *node = malloc(sizeof *node + size);
  if (!node) return 0;
  *node = (struct node){.self = node, .serial = serials++, .size = size, .level = level};
  node->checksum = checksum_of(node);
  uint16_t tag = (uint16_t)node->serial;
  memset(node->payload, tag, size);
  for (size_t i = 0; i < EDGES && level; i++) node->edges[i] = new_tree(seed, level - 1);
  return ((edge)node + tag % sizeof *node) | (edge)tag << TAG_SHIFT;
}

/* A random place for an edge to a node of that level, or NULL. */
static inline _Atomic edge *find_place(unsigned *seed, unsigned level) {
  _Atomic edge *place = &tables[below(seed, TABLES)][below(seed, ROOTS_PER_TABLE)];
  for (unsigned at = TOP_LEVEL; at > level; at--) {
    edge link = *place;
    if (!link) return NULL;
    place = &checked_target(link)->edges[below(seed, EDGES)];
  }
  return place;
}

/* `held` is the caller's own edge for each level. Moving a tree through it hides the tree from a
 * marker that has missed a register, a stack or a write. */
static inline void change_graph(unsigned *seed, edge held[TOP_LEVEL + 1]) {
  unsigned level = (unsigned)below(seed, TOP_LEVEL + 1);
  _Atomic edge *place = find_place(seed, level);
  if (!place) return;
  size_t choice = below(seed, 8);
  if (choice == 0 || !held[level])
    held[level] = new_tree(seed, level);
  else if (choice == 1)
    held[level] = *place;
  else
    held[level] = atomic_exchange(place, held[level]);
  check_tree(held[level], level);
}

static inline void check_graph(void) {
  for (size_t table = 0; table < TABLES; table++)
    for (size_t i = 0; i < ROOTS_PER_TABLE; i++) check_tree(tables[table][i], TOP_LEVEL);
}

static inline void make_graph(unsigned *seed) {
  static _Atomic edge in_data[ROOTS_PER_TABLE];
  tables[0] = in_data;
  tables[1] =
      mmap(NULL, sizeof in_data, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  tables[2] = new_filled(sizeof in_data, 0);
  EXPECT(tables[1] != MAP_FAILED);
  for (size_t table = 0; table < TABLES; table++)
    for (size_t i = 0; i < ROOTS_PER_TABLE; i++) tables[table][i] = new_tree(seed, TOP_LEVEL);
}

#endif
