#include "report/heap/holders.h"

#include <string.h>

#include "base/bits.h"
#include "report/heap/dominators.h"
#include "report/heap/progress.h"

/* The roots take turns to claim what they reach, breadth first. */
struct claims {
  struct digraph edges;
  uint32_t blocks;
  struct holders holders;
  uint32_t *owner;   /* by block: 0, or the vertex of its root */
  uint32_t *pending; /* room for every block */
  uint32_t root;
  bool has_shared;
  uint32_t first_of_rank; /* the first root that has the rank of that one */
};

/* The root has met a block of an earlier one, and so reaches all that this leads to. */
static void share(struct claims *claims, uint32_t block) {
  uint32_t *rival = claims->holders.rival;
  if (rival[block]) return;
  claims->has_shared = true;
  rival[block] = claims->root;
  claims->pending[0] = block;
  for (uint32_t count = 1; count;) {
    uint32_t at = claims->pending[--count];
    for (uint32_t edge = claims->edges.starts[at]; edge < claims->edges.starts[at + 1]; edge++) {
      uint32_t target = claims->edges.targets[edge];
      if (rival[target]) continue;
      rival[target] = claims->root;
      claims->pending[count++] = target;
    }
  }
}

static void follow(struct claims *claims, uint32_t vertex) {
  struct holders *holders = &claims->holders;
  for (uint32_t edge = claims->edges.starts[vertex]; edge < claims->edges.starts[vertex + 1];
       edge++) {
    uint32_t target = claims->edges.targets[edge];
    if (target == vertex) continue;
    uint32_t owner = claims->owner[target];
    if (!owner) {
      claims->owner[target] = claims->root;
      holders->holder[target] = vertex;
      holders->order[holders->count++] = target;
      progress_at(holders->count);
    } else if (owner < claims->first_of_rank) {
      claims->edges.targets[edge] = vertex;
    } else if (owner != claims->root) {
      share(claims, target);
    }
  }
}

/* A vertex's targets can be asked for only once its start has arrived. */
static ALWAYS_INLINE void prefetch_edges(struct digraph edges, const uint32_t *queue,
                                         uint32_t waiting) {
  if (waiting <= LOADS_AHEAD) return;
  __builtin_prefetch(&edges.starts[queue[LOADS_AHEAD]]);
  __builtin_prefetch(&edges.targets[edges.starts[queue[LOADS_AHEAD / 2]]]);
}

struct turn {
  uint32_t root;
  unsigned rank;
  uint64_t nearest_bytes;
};

static void claim_all(struct claims *claims, const GArray *turns) {
  uint32_t done = claims->holders.count = 0;
  for (guint i = 0; i < turns->len; i++) {
    const struct turn *turn = &g_array_index(turns, struct turn, i);
    claims->root = turn->root;
    /* Turns change places only within a rank. */
    if (!i || turn->rank != turn[-1].rank) claims->first_of_rank = claims->blocks + i;
    follow(claims, claims->root);
    for (; done < claims->holders.count; done++) {
      prefetch_edges(claims->edges, claims->holders.order + done, claims->holders.count - done);
      follow(claims, claims->holders.order[done]);
    }
  }
}

static int compare_turns(const void *left, const void *right) {
  const struct turn *a = left, *b = right;
  if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
  return (a->nearest_bytes < b->nearest_bytes) - (a->nearest_bytes > b->nearest_bytes);
}

/* Puts first the root that is nearest to the most: a table, before the head of a list through its
 * entries or a pointer to the current one. All roots search at once. */
static void order_turns(const struct object_graph *graph, GArray *turns) {
  g_autofree uint32_t *queue = vertices_new(graph->edges.count);
  g_autofree uint32_t *nearest = vertices_new(graph->edges.count);
  uint32_t count = 0;
  for (uint32_t root = graph->blocks; root < graph_entry(graph); root++)
    nearest[root] = queue[count++] = root;
  for (uint32_t done = 0; done < count; done++) {
    prefetch_edges(graph->edges, queue + done, count - done);
    uint32_t at = queue[done];
    struct turn *turn = &g_array_index(turns, struct turn, nearest[at] - graph->blocks);
    for (uint32_t edge = graph->edges.starts[at]; edge < graph->edges.starts[at + 1]; edge++) {
      uint32_t target = graph->edges.targets[edge];
      if (nearest[target]) continue;
      nearest[target] = nearest[at];
      turn->nearest_bytes += graph->sizes[target];
      queue[count++] = target;
    }
    progress_at(done);
  }
  g_array_sort(turns, compare_turns);
}

static struct holders claim_blocks(struct object_graph *graph) {
  g_autofree uint32_t *owner = vertices_new(graph->blocks);
  g_autofree uint32_t *pending = vertices_new(graph->blocks);
  struct claims claims = {.edges = graph->edges,
                          .blocks = graph->blocks,
                          .holders = {0, vertices_new(graph->blocks), vertices_new(graph->blocks),
                                      vertices_new(graph->blocks)},
                          .owner = owner,
                          .pending = pending};
  g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(struct turn));
  for (guint i = 0; i < graph->roots->len; i++) {
    struct turn turn = {graph->blocks + i, root_rank(graph->roots->pdata[i]), 0};
    g_array_append_val(turns, turn);
  }
  progress_begin("finding the roots of", graph->blocks);
  claim_all(&claims, turns);
  if (!claims.has_shared) return claims.holders;
  progress_begin("choosing among the roots of", graph->blocks);
  order_turns(graph, turns);
  memset(owner, 0, graph->blocks * sizeof *owner);
  memset(claims.holders.rival, 0, graph->blocks * sizeof *claims.holders.rival);
  progress_begin("sharing out", graph->blocks);
  claim_all(&claims, turns);
  return claims.holders;
}

struct holders holders_find(struct object_graph *graph) {
  struct holders holders = claim_blocks(graph);
  progress_begin("ordering", holders.count);
  g_autofree uint32_t *dominator = dominators_find(graph->edges, graph_entry(graph));
  for (uint32_t block = 0; block < graph->blocks; block++)
    if (dominator[block] < graph_entry(graph)) holders.holder[block] = dominator[block];
  return holders;
}

void holders_clear(struct holders *holders) {
  g_free(holders->order);
  g_free(holders->holder);
  g_free(holders->rival);
}
