/* Dominators and holders against their definitions, on seeded random graphs. */
#include <criterion/criterion.h>

#include "report/amount.h"
#include "report/heap/dominators.h"
#include "report/heap/groups.h"
#include "support/seeded.h"

enum { MOST = 60, ROOTS = 4, ROUNDS = 1500 };

static uint32_t starts[MOST + ROOTS + 2], targets[MOST * MOST];

/* Some are chains with a few shortcuts, whose dominator trees are deep. */
static struct digraph random_graph(uint32_t count, uint32_t most_target) {
  bool is_chain = one_in(2);
  size_t sparsity = 1 + random_below(6);
  uint32_t edge = 0;
  for (uint32_t vertex = 0; vertex < count; vertex++) {
    starts[vertex] = edge;
    for (size_t i = one_in(sparsity) ? random_below(5) : !is_chain; i > 0; i--)
      targets[edge++] = (uint32_t)random_below(most_target);
    if (is_chain && !one_in(20)) targets[edge++] = (vertex + 1) % most_target;
  }
  starts[count] = edge;
  return (struct digraph){count, starts, targets};
}

/* A set of vertices, as bits. */
static uint64_t reached(struct digraph graph, uint64_t from, uint64_t avoided) {
  uint64_t seen = from & ~avoided;
  for (uint64_t pending = seen; pending;) {
    unsigned vertex = lowest_bit(pending);
    pending &= pending - 1;
    for (uint32_t edge = graph.starts[vertex]; edge < graph.starts[vertex + 1]; edge++) {
      uint64_t fresh = UINT64_C(1) << graph.targets[edge] & ~(seen | avoided);
      seen |= fresh;
      pending |= fresh;
    }
  }
  return seen;
}

static uint64_t only(uint32_t vertex) { return UINT64_C(1) << vertex % 64; }

/* Of the vertices without which `vertex` is cut off, the one that cuts off the fewest. */
static uint32_t naive_dominator(struct digraph graph, uint64_t from, uint64_t avoided,
                                uint32_t vertex) {
  uint32_t nearest = NO_VERTEX;
  int most_left = -1;
  if (!(reached(graph, from, avoided) & only(vertex))) return nearest;
  for (uint32_t other = 0; other < graph.count; other++) {
    uint64_t left = reached(graph, from, avoided | only(other));
    if (other == vertex || left & only(vertex) || __builtin_popcountll(left) <= most_left) continue;
    nearest = other;
    most_left = __builtin_popcountll(left);
  }
  return nearest;
}

Test(dominators, agree_with_removing_each_vertex) {
  unsigned distant = 0;
  for (unsigned seed = 1; seed <= ROUNDS; seed++) {
    srandom(seed);
    uint32_t count = 1 + (uint32_t)random_below(MOST), entry = (uint32_t)random_below(count);
    struct digraph graph = random_graph(count, count);
    g_autofree uint32_t *found = dominators_find(graph, entry);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
      if (found[vertex] != naive_dominator(graph, only(entry), 0, vertex))
        cr_assert_fail("seed %u, vertex %u", seed, vertex);
      distant += found[vertex] != entry && found[vertex] != NO_VERTEX;
    }
  }
  cr_assert_gt(distant, ROUNDS);
}

/* A chain whose every node the last also reaches takes some algorithms quadratic time, and others
 * a frame for each node. */
Test(dominators, deep_graphs_need_no_recursion) {
  enum { LENGTH = 500000 };
  struct digraph graph = {2 * LENGTH, vertices_new(2 * LENGTH + 1), vertices_new(3 * LENGTH)};
  uint32_t edge = 0;
  for (uint32_t vertex = 0; vertex < graph.count; vertex++) {
    if (vertex < LENGTH - 1) graph.targets[edge++] = vertex + 1;
    for (uint32_t leaf = 0; (vertex == 0 || vertex == LENGTH - 1) && leaf < LENGTH; leaf++)
      graph.targets[edge++] = LENGTH + leaf;
    graph.starts[vertex + 1] = edge;
  }
  const uint32_t *found = dominators_find(graph, 0);
  for (uint32_t vertex = 1; vertex < graph.count; vertex++)
    if (found[vertex] != (vertex < LENGTH ? vertex - 1 : 0)) cr_assert_fail("vertex %u", vertex);
}

/* Two globals and two stacks. */
static struct object_graph random_heap(struct stack_table *stacks) {
  static struct heap_root roots[ROOTS] = {{.kind = RECORD_ROOT_GLOBAL},
                                          {.kind = RECORD_ROOT_GLOBAL},
                                          {.kind = RECORD_ROOT_STACK},
                                          {.kind = RECORD_ROOT_STACK}};
  static uint64_t sizes[MOST];
  static uint32_t origins[MOST];
  uint32_t blocks = 1 + (uint32_t)random_below(MOST - 1);
  struct object_graph heap = {random_graph(blocks + ROOTS, blocks),
                              blocks,
                              sizes,
                              origins,
                              g_ptr_array_new(),
                              g_ptr_array_new()};
  uint32_t edge = starts[heap.edges.count];
  for (uint32_t i = 0; i < ROOTS; i++) {
    g_ptr_array_add(heap.roots, &roots[i]);
    g_ptr_array_add(heap.stacks, (void *)stack_table_size_class(stacks, i * KIB));
    targets[edge++] = blocks + i;
  }
  starts[++heap.edges.count] = edge;
  for (uint32_t block = 0; block < blocks; block++) {
    sizes[block] = random_below(1000);
    origins[block] = (uint32_t)random_below(ROOTS);
  }
  return heap;
}

static uint64_t bytes_of(const struct object_graph *heap, uint64_t set) {
  uint64_t bytes = 0;
  for (uint32_t block = 0; block < heap->blocks; block++)
    if (set & only(block)) bytes += heap->sizes[block];
  return bytes;
}

Test(dominators, a_root_retains_what_would_go_without_it) {
  struct stack_table *stacks = stack_table_new();
  for (unsigned seed = 1; seed <= ROUNDS; seed++) {
    srandom(seed);
    struct object_graph heap = random_heap(stacks);
    uint64_t globals = 3 * only(heap.blocks), reach[ROOTS];
    uint64_t of_globals = reached(heap.edges, globals, 0);
    uint32_t dominator[MOST];
    for (uint32_t root = 0; root < ROOTS; root++)
      reach[root] = reached(heap.edges, only(heap.blocks + root), root < 2 ? 0 : of_globals);
    for (uint32_t block = 0; block < heap.blocks; block++)
      dominator[block] = of_globals & only(block)
                             ? naive_dominator(heap.edges, globals, 0, block)
                             : naive_dominator(heap.edges, globals << 2, of_globals, block);

    struct holders holders = holders_find(&heap);
    for (uint32_t block = 0; block < heap.blocks; block++)
      if (dominator[block] != NO_VERTEX && holders.holder[block] != dominator[block])
        cr_assert_fail("seed %u, block %u", seed, block);
    g_autoptr(GArray) groups = groups_find(&heap, &holders);
    uint64_t retained[ROOTS] = {0}, total = 0;
    for (guint i = 0; i < groups->len; i++) {
      const struct group *group = &g_array_index(groups, struct group, i);
      retained[group->root] += group->amount.bytes - group->shared.bytes;
      total += group->amount.bytes;
    }
    for (uint32_t root = 0; root < ROOTS; root++)
      if (retained[root] != bytes_of(&heap, reach[root] & ~reach[root ^ 1]))
        cr_assert_fail("seed %u, root %u", seed, root);
    cr_assert_eq(total, bytes_of(&heap, of_globals | reach[2] | reach[3]), "seed %u", seed);
    holders_clear(&holders);
  }
}
