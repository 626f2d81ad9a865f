#include "report/heap/groups.h"

#include "report/amount.h"
#include "report/heap/progress.h"

/* A structure that mixes its stacks at random has about as many paths as blocks. A root with too
 * many groups starts again with half the depth; at depth 1 it has one group for each stack. */
enum { DEEPEST = 16, MOST_GROUPS_OF_ROOT = 20000 };

struct allowance {
  uint32_t depth;
  uint32_t groups;
};

struct grouping {
  const struct object_graph *graph;
  GArray *groups;
  GHashTable *choices;          /* a holder's group and an origin -> a group */
  struct allowance *allowances; /* by root */
};

static struct group *group_at(const struct grouping *grouping, uint32_t index) {
  return &g_array_index(grouping->groups, struct group, index);
}

static guint hash_choice(const void *key) {
  const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  return (guint)((uintptr_t)key * golden_ratio >> 32);
}

static void *choice_key(uint32_t parent, uint32_t origin) {
  return GSIZE_TO_POINTER((uint64_t)parent << 32 | origin);
}

static bool is_spent(const struct allowance *allowance) {
  return allowance->depth > 1 && allowance->groups > MOST_GROUPS_OF_ROOT;
}

/* The group above `parent`, or itself, that has `stack`; failing that, one whose blocks have the
 * same size and come from the same call, and so are nodes of the same structure. Else 0. */
static uint32_t kin_of(const struct grouping *grouping, uint32_t parent,
                       const struct group *child) {
  uint32_t alike = 0;
  for (uint32_t at = parent; group_at(grouping, at)->depth; at = group_at(grouping, at)->parent) {
    const struct group *group = group_at(grouping, at);
    if (group->stack == child->stack) return at;
    if (group->culprit == child->culprit && group->first_size == child->first_size) alike = at;
  }
  return alike;
}

static uint32_t find_group(struct grouping *grouping, uint32_t parent, uint32_t block) {
  uint32_t origin = grouping->graph->origins[block];
  const struct stack *stack = grouping->graph->stacks->pdata[origin];
  struct group child = {.root = group_at(grouping, parent)->root,
                        .stack = stack,
                        .culprit = stack_culprit(stack),
                        .first_size = grouping->graph->sizes[block]};
  struct allowance *allowance = &grouping->allowances[child.root];
  uint32_t kin = kin_of(grouping, parent, &child);
  if (kin && group_at(grouping, kin)->stack == stack) return kin;
  if (!kin && group_at(grouping, parent)->depth == allowance->depth) kin = parent;
  child.parent = kin ? group_at(grouping, kin)->parent : parent;
  child.depth = group_at(grouping, child.parent)->depth + 1;
  void *key = choice_key(child.parent, origin);
  uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(grouping->choices, key));
  if (known) return known;
  allowance->groups++;
  g_hash_table_insert(grouping->choices, key, GUINT_TO_POINTER(grouping->groups->len));
  return g_array_append_val(grouping->groups, child)->len - 1;
}

static uint32_t choose_group(struct grouping *grouping, uint32_t parent, uint32_t block) {
  void *key = choice_key(parent, grouping->graph->origins[block]);
  uint32_t group = GPOINTER_TO_UINT(g_hash_table_lookup(grouping->choices, key));
  if (group) return group;
  if (is_spent(&grouping->allowances[group_at(grouping, parent)->root])) return parent;
  group = find_group(grouping, parent, block);
  g_hash_table_insert(grouping->choices, key, GUINT_TO_POINTER(group));
  return group;
}

static void group_blocks(struct grouping *grouping, const struct holders *holders,
                         uint32_t *group_of) {
  const struct object_graph *graph = grouping->graph;
  g_array_set_size(grouping->groups, 0);
  g_hash_table_remove_all(grouping->choices);
  for (uint32_t root = 0; root < graph->roots->len; root++) {
    g_array_append_vals(grouping->groups, &(struct group){.root = root}, 1);
    group_of[graph->blocks + root] = root;
  }
  progress_begin("grouping", holders->count);
  uint32_t last_parent = NO_VERTEX, last_origin = 0, chosen = 0;
  for (uint32_t i = 0; i < holders->count; i++) {
    uint32_t block = holders->order[i];
    uint32_t parent = group_of[holders->holder[block]];
    if (parent != last_parent || graph->origins[block] != last_origin)
      chosen = choose_group(grouping, parent, block);
    last_parent = parent;
    last_origin = graph->origins[block];
    struct group *group = group_at(grouping, group_of[block] = chosen);
    struct record_amount amount = {graph->sizes[block], 1};
    amount_add(&group->amount, amount);
    if (holders->rival[block]) {
      amount_add(&group->shared, amount);
      group->rival = holders->rival[block] - graph->blocks;
    }
    progress_at(i);
  }
}

GArray *groups_find(const struct object_graph *graph, const struct holders *holders) {
  g_autoptr(GHashTable) choices = g_hash_table_new(hash_choice, NULL);
  g_autofree struct allowance *allowances = large_array_new(graph->roots->len, sizeof *allowances);
  g_autofree uint32_t *group_of = vertices_new(graph->edges.count);
  struct grouping grouping = {graph, g_array_new(FALSE, FALSE, sizeof(struct group)), choices,
                              allowances};
  for (guint i = 0; i < graph->roots->len; i++) allowances[i] = (struct allowance){DEEPEST, 0};
  for (bool again = true; again;) {
    group_blocks(&grouping, holders, group_of);
    again = false;
    for (guint i = 0; i < graph->roots->len; i++) {
      again |= is_spent(&allowances[i]);
      if (is_spent(&allowances[i])) allowances[i].depth /= 2;
      allowances[i].groups = 0;
    }
  }
  for (guint i = grouping.groups->len; i-- > graph->roots->len;) {
    struct group *group = group_at(&grouping, i);
    group->bytes_below += group->amount.bytes;
    group_at(&grouping, group->parent)->bytes_below += group->bytes_below;
  }
  return grouping.groups;
}
