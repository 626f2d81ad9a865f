/* Two passes. The first floods from each block that no earlier flood reached, and calls it a
 * candidate. No candidate reaches a later one. So the second, which floods from the candidates in
 * reverse, finds a candidate unclaimed only if nothing outside its own cycle points to it. */
#include "graph/structures.h"

#include <string.h>

#include "os/region.h"

enum state { UNSEEN, SEEN, CLAIMED };

#define MOST_BLOCKS ((size_t)UINT32_MAX)

static struct region memberships = {.limit = MOST_BLOCKS * sizeof(struct membership)};
static struct region scratch = {.limit = 3 * MOST_BLOCKS * sizeof(uint32_t)};

static void *zeroed(struct region *region, size_t bytes) {
  void *memory = region_append(region, bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

/* A stable counting sort. */
static uint32_t *blocks_by_rank(struct block_graph graph) {
  size_t highest = 0;
  for (uint32_t i = 0; i < graph.count; i++) highest = max_size(highest, graph.ranks[i]);
  uint32_t *places = zeroed(&scratch, (highest + 2) * sizeof *places);
  uint32_t *order = region_append(&scratch, graph.count * sizeof *order);
  if (!places || !order) return NULL;
  for (uint32_t i = 0; i < graph.count; i++) places[graph.ranks[i] + 1]++;
  for (size_t rank = 1; rank <= highest; rank++) places[rank] += places[rank - 1];
  for (uint32_t i = 0; i < graph.count; i++) order[places[graph.ranks[i]]++] = i;
  return order;
}

/* Raises to `state` all that `head` reaches through blocks that are below it. */
static void flood(struct block_graph graph, struct membership *members, uint32_t *pending,
                  uint32_t head, enum state state) {
  struct membership joined = {.head = head, .state = (uint8_t)state};
  members[head] = joined;
  size_t count = 0;
  pending[count++] = head;
  while (count) {
    uint32_t block = pending[--count];
    for (uint32_t edge = graph.edge_starts[block]; edge < graph.edge_starts[block + 1]; edge++) {
      uint32_t target = graph.edges[edge];
      /* A pointer to itself, as in a short std::string or an empty list, is not worth the name. */
      if (target == head && block != head) members[head].cycle = true;
      if (members[target].state >= state) continue;
      members[target] = joined;
      pending[count++] = target;
    }
  }
}

const struct membership *structures_find(struct block_graph graph) {
  structures_release();
  struct membership *members = zeroed(&memberships, graph.count * sizeof *members);
  uint32_t *order = blocks_by_rank(graph);
  uint32_t *pending = region_append(&scratch, graph.count * sizeof *pending);
  if (!members || !order || !pending) return NULL;
  uint32_t *candidates = order; /* They never overtake the reading of it. */
  size_t count = 0;
  for (uint32_t i = 0; i < graph.count; i++) {
    uint32_t block = order[i];
    if (members[block].state != UNSEEN) continue;
    flood(graph, members, pending, block, SEEN);
    candidates[count++] = block;
  }
  while (count--)
    if (members[candidates[count]].state != CLAIMED)
      flood(graph, members, pending, candidates[count], CLAIMED);
  region_reset(&scratch, 0);
  return members;
}

void structures_release(void) {
  region_reset(&memberships, 0);
  region_reset(&scratch, 0);
}
