/* Lengauer and Tarjan's algorithm, with path compression and balanced linking. */
#include "report/heap/dominators.h"

#include "report/heap/progress.h"

struct edge {
  uint32_t from;
  uint32_t to;
};

/* Vertices are numbered from 1 in the order of a depth-first search; 0 is none. */
struct search {
  uint32_t count;
  uint32_t *number_of; /* by vertex; all else is by number */
  uint32_t *vertex;
  uint32_t *parent;
  struct edge *others; /* the edges that are neither loops nor part of the search's tree */
  uint32_t other_count;
};

static struct search search_from(struct digraph graph, uint32_t entry) {
  struct search search = {.count = 1,
                          .number_of = vertices_new(graph.count),
                          .vertex = vertices_new(graph.count + 1),
                          .parent = vertices_new(graph.count + 1),
                          .others =
                              large_array_new(graph.starts[graph.count], sizeof(struct edge))};
  g_autofree uint32_t *next_edge = vertices_new(graph.count + 1);
  search.number_of[entry] = 1;
  search.vertex[1] = entry;
  next_edge[1] = graph.starts[entry];
  for (uint32_t at = 1; at;) {
    if (next_edge[at] == graph.starts[search.vertex[at] + 1]) {
      at = search.parent[at];
      continue;
    }
    uint32_t target = graph.targets[next_edge[at]++];
    uint32_t seen = search.number_of[target];
    if (seen && seen != at) search.others[search.other_count++] = (struct edge){at, seen};
    if (seen) continue;
    search.parent[++search.count] = at;
    at = search.number_of[target] = search.count;
    search.vertex[at] = target;
    next_edge[at] = graph.starts[target];
    progress_at(at);
  }
  return search;
}

/* The sources of the other edges into each number, by a counting sort. */
static struct digraph reverse(const struct search *search) {
  const struct edge *edges = search->others;
  uint32_t *starts = vertices_new(search->count + 2), *sources = vertices_new(search->other_count);
  for (uint32_t i = 0; i < search->other_count; i++) starts[edges[i].to]++;
  for (uint32_t at = 1; at <= search->count + 1; at++) starts[at] += starts[at - 1];
  for (uint32_t i = 0; i < search->other_count; i++) sources[--starts[edges[i].to]] = edges[i].from;
  return (struct digraph){search->count + 1, starts, sources};
}

/* The forest of the numbers done so far. Each of its trees is kept as a row of balanced ones, since
 * in a large heap every step upwards misses the cache. Node 0 is all zeros. */
struct node {
  uint32_t ancestor;      /* 0 at a top */
  uint32_t least;         /* what has the least semidominator on the way up to that */
  uint32_t semidominator; /* of `least` */
  uint32_t next_top;      /* of a top: the next in its row */
  uint32_t size;          /* of a top: the nodes of its tree, and of those after it in the row */
};

static void take_least(struct node *node, const struct node *from) {
  node->least = from->least;
  node->semidominator = from->semidominator;
}

/* Gives a node whose `least` is that of the whole way up from `number`, and shortens that way. The
 * way back down is kept in the links. */
static const struct node *evaluate(struct node *nodes, uint32_t number) {
  uint32_t below = 0;
  uint32_t at = number;
  while (nodes[nodes[at].ancestor].ancestor) {
    uint32_t above = nodes[at].ancestor;
    nodes[at].ancestor = below;
    below = at;
    at = above;
  }
  while (below) {
    struct node *node = &nodes[below];
    uint32_t next = node->ancestor;
    if (nodes[at].semidominator < node->semidominator) take_least(node, &nodes[at]);
    node->ancestor = nodes[at].ancestor;
    at = below;
    below = next;
  }
  const struct node *node = &nodes[number], *top = &nodes[node->ancestor];
  return node->ancestor && top->semidominator < node->semidominator ? top : node;
}

/* Merges the trees at the front of a row whose semidominators its first now undercuts. Gives the
 * new first. */
static uint32_t merge_tops(struct node *nodes, uint32_t first) {
  uint32_t top = first;
  for (uint32_t next;
       nodes[first].semidominator < nodes[next = nodes[top].next_top].semidominator;) {
    uint32_t after = nodes[next].next_top;
    if (nodes[top].size - nodes[next].size >= nodes[next].size - nodes[after].size) {
      nodes[next].ancestor = top;
      nodes[top].next_top = after;
    } else {
      nodes[next].size = nodes[top].size;
      top = nodes[top].ancestor = next;
    }
  }
  take_least(&nodes[top], &nodes[first]);
  return top;
}

/* Of the child's row and the parent's, the smaller hangs from the parent and the other follows it.
 */
static void link_to_parent(struct node *nodes, uint32_t child, uint32_t parent) {
  uint32_t row = merge_tops(nodes, child), smaller = row;
  if (nodes[parent].size < nodes[child].size) {
    smaller = nodes[parent].next_top;
    nodes[parent].next_top = row;
  }
  nodes[parent].size += nodes[child].size;
  for (; smaller; smaller = nodes[smaller].next_top) nodes[smaller].ancestor = parent;
}

/* By number. */
static uint32_t *nearest_dominators(const struct search *search, struct digraph sources) {
  uint32_t count = search->count;
  g_autofree struct node *nodes = large_array_new(count + 1, sizeof *nodes);
  g_autofree uint32_t *semidominator = vertices_new(count + 1);
  /* Lists the numbers that have one semidominator. Until it is known, a dominator is the link. */
  g_autofree uint32_t *waiting = vertices_new(count + 1);
  uint32_t *dominator = vertices_new(count + 1);
  for (uint32_t at = 1; at <= count; at++) nodes[at] = (struct node){0, at, at, 0, 1};
  for (uint32_t at = count; at > 1; at--) {
    uint32_t parent = search->parent[at];
    uint32_t least = parent;
    for (uint32_t edge = sources.starts[at]; edge < sources.starts[at + 1]; edge++) {
      if (edge >= LOADS_AHEAD) __builtin_prefetch(&nodes[sources.targets[edge - LOADS_AHEAD]]);
      uint32_t source = sources.targets[edge];
      uint32_t candidate = source < at ? source : evaluate(nodes, source)->semidominator;
      least = MIN(least, candidate);
    }
    semidominator[at] = nodes[at].semidominator = least;
    link_to_parent(nodes, at, parent);
    dominator[at] = waiting[least];
    waiting[least] = at;
    while (waiting[parent]) {
      uint32_t ready = waiting[parent];
      waiting[parent] = dominator[ready];
      const struct node *node = evaluate(nodes, ready);
      dominator[ready] = node->semidominator < parent ? node->least : parent;
    }
    progress_at(count - at);
  }
  for (uint32_t at = 2; at <= count; at++)
    if (dominator[at] != semidominator[at]) dominator[at] = dominator[dominator[at]];
  return dominator;
}

uint32_t *dominators_find(struct digraph graph, uint32_t entry) {
  struct search search = search_from(graph, entry);
  struct digraph sources = reverse(&search);
  g_free(search.others);
  progress_begin("finding the dominators of", search.count);
  g_autofree uint32_t *by_number = nearest_dominators(&search, sources);
  search.vertex[0] = NO_VERTEX;
  uint32_t *by_vertex = search.number_of;
  for (uint32_t vertex = 0; vertex < graph.count; vertex++)
    by_vertex[vertex] = search.vertex[by_number[by_vertex[vertex]]];
  g_free(sources.starts);
  g_free(sources.targets);
  g_free(search.vertex);
  g_free(search.parent);
  return by_vertex;
}
