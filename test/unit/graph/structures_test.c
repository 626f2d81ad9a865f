#include "graph/structures.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { MOST = 12 };

struct small_graph {
  uint32_t count;
  uint32_t edge_starts[MOST + 1];
  uint32_t edges[MOST * MOST];
  uint32_t ranks[MOST];
  bool reaches[MOST][MOST];
};

static void make_random(struct small_graph *graph, unsigned *seed) {
  *graph = (struct small_graph){.count = 1 + (uint32_t)rand_r(seed) % MOST};
  int percent = rand_r(seed) % 30;
  uint32_t edges = 0;
  for (uint32_t from = 0; from < graph->count; from++) {
    graph->ranks[from] = (uint32_t)rand_r(seed) % 5;
    for (uint32_t to = 0; to < graph->count; to++) {
      bool linked = rand_r(seed) % 100 < percent;
      if (linked) graph->edges[edges++] = to;
      graph->reaches[from][to] = linked || from == to;
    }
    graph->edge_starts[from + 1] = edges;
  }
  for (uint32_t via = 0; via < graph->count; via++)
    for (uint32_t from = 0; from < graph->count; from++)
      for (uint32_t to = 0; to < graph->count; to++)
        graph->reaches[from][to] |= graph->reaches[from][via] && graph->reaches[via][to];
}

static bool agrees_with_definition(const struct small_graph *graph,
                                   const struct membership *members, uint32_t block) {
  bool should_head = true;
  bool in_cycle = false;
  for (uint32_t other = 0; other < graph->count; other++) {
    if (other == block || !graph->reaches[other][block]) continue;
    in_cycle = true;
    bool comes_first = graph->ranks[other] * MOST + other < graph->ranks[block] * MOST + block;
    if (!graph->reaches[block][other] || comes_first) should_head = false;
  }
  uint32_t head = members[block].head;
  if (should_head) return head == block && members[block].cycle == in_cycle;
  return head != block && members[head].head == head && graph->reaches[head][block];
}

Test(structures, agree_with_the_definition_on_random_graphs) {
  unsigned seed = 1;
  for (int round = 0; round < 5000; round++) {
    struct small_graph graph;
    make_random(&graph, &seed);
    const struct membership *members = structures_find(
        (struct block_graph){graph.count, graph.edge_starts, graph.edges, graph.ranks});
    for (uint32_t block = 0; block < graph.count; block++)
      if (!agrees_with_definition(&graph, members, block))
        cr_assert_fail("round %d, block %u", round, block);
  }
}

/* Each block points to the one before it, which makes every block a candidate. */
Test(structures, a_long_chain_has_one_head, .timeout = 60) {
  enum { COUNT = 2000000 };
  static uint32_t edge_starts[COUNT + 1];
  static uint32_t edges[COUNT];
  static uint32_t ranks[COUNT];
  for (uint32_t i = 0; i < COUNT; i++) edges[i] = edge_starts[i + 1] = i;
  const struct membership *members =
      structures_find((struct block_graph){COUNT, edge_starts, edges, ranks});
  size_t held = 0;
  for (uint32_t i = 0; i < COUNT; i++) held += members[i].head == COUNT - 1;
  cr_assert_eq(held, COUNT);
  cr_assert_not(members[COUNT - 1].cycle);
}
