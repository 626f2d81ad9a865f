#include "report/heap/retention.h"

#include "report/census.h"
#include "report/heap/groups.h"
#include "report/heap/progress.h"
#include "report/user_text.h"

/* Blocks that are this many times as numerous as those that hold them are a collection in their own
 * right, and not parts of them. */
enum { COLLECTION_RATIO = 16 };

struct listing {
  struct report *report;
  const struct image *image;
  const GPtrArray *roots;
  const struct group *groups;
};

static struct finding *begin_finding(const struct listing *listing, const struct group *group) {
  struct finding *finding = finding_new(FINDING_RETAINED, group->stack);
  finding->direct = group->amount;
  finding->processes = 1;
  finding->first_command = image_command(listing->image);
  finding->first_pid = listing->image->start.moment.pid;
  g_ptr_array_add(finding->programs, (void *)printable(listing->image->executable));
  finding->root = listing->roots->pdata[group->root];
  finding->path = g_array_new(FALSE, FALSE, sizeof(struct holding));
  while ((group = &listing->groups[group->parent])->depth) {
    struct holding step = {group->stack, {group->bytes_below, group->amount.blocks}};
    g_array_prepend_val(finding->path, step);
  }
  g_ptr_array_add(listing->report->findings, finding);
  return finding;
}

static int compare_stack_addresses(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)((const struct holding *)left)->stack;
  uintptr_t b = (uintptr_t)((const struct holding *)right)->stack;
  return (a > b) - (a < b);
}

static void merge_holdings(GArray *held) {
  g_array_sort(held, compare_stack_addresses);
  struct holding *all = (void *)held->data;
  guint kept = 0;
  for (guint i = 0; i < held->len; i++) {
    if (kept && all[kept - 1].stack == all[i].stack)
      amount_add(&all[kept - 1].amount, all[i].amount);
    else
      all[kept++] = all[i];
  }
  g_array_set_size(held, kept);
}

/* A single block is only a container, and what it holds is listed apart. */
static bool is_part_of(const struct finding *holder, const struct group *group) {
  return holder && holder->direct.blocks > 1 &&
         group->amount.blocks < COLLECTION_RATIO * holder->direct.blocks;
}

static void list_groups(const struct listing *listing, guint count) {
  struct report *report = listing->report;
  guint first = report->findings->len;
  g_autofree struct finding **finding_of = large_array_new(count, sizeof(struct finding *));
  for (guint i = listing->roots->len; i < count; i++) {
    const struct group *group = &listing->groups[i];
    struct finding *finding = finding_of[group->parent];
    if (is_part_of(finding, group))
      g_array_append_vals(finding->held, &(struct holding){group->stack, group->amount}, 1);
    else
      finding = begin_finding(listing, group);
    finding_of[i] = finding;
    if (group->shared.blocks && !finding->rival)
      finding->rival = listing->roots->pdata[group->rival];
    amount_add(&finding->shared, group->shared);
    struct heap_root *root = listing->roots->pdata[group->root];
    amount_add(&root->retained, amount_excess(group->amount, group->shared));
    amount_add(&root->shared, group->shared);
    amount_add(&report->heap.reachable, group->amount);
    report->heap.unreachable = amount_excess(report->heap.unreachable, group->amount);
  }
  for (guint i = first; i < report->findings->len; i++)
    merge_holdings(((struct finding *)report->findings->pdata[i])->held);
}

static void add_graph(struct report *report, const struct image *image,
                      struct object_graph *graph) {
  for (uint32_t block = 0; block < graph->blocks; block++)
    amount_add(&report->heap.unreachable, (struct record_amount){graph->sizes[block], 1});
  struct holders holders = holders_find(graph);
  g_autoptr(GArray) groups = groups_find(graph, &holders);
  holders_clear(&holders);
  list_groups(&(struct listing){report, image, graph->roots, (const void *)groups->data},
              groups->len);
  g_ptr_array_extend_and_steal(report->heap.roots, g_ptr_array_ref(graph->roots));
}

static int compare_roots(const void *left, const void *right) {
  return amount_compare(root_total(*(struct heap_root *const *)left),
                        root_total(*(struct heap_root *const *)right));
}

void retention_gather(struct report *report, const GPtrArray *images) {
  for (guint i = 0; i < images->len; i++) {
    const struct image *image = images->pdata[i];
    if (image->trouble || !image->has_graph) continue;
    struct object_graph graph;
    const char *failure = object_graph_read(&graph, image, report->stacks);
    if (failure) {
      report->processes_checked -= report->processes_checked > 0;
      census_add_unchecked(report, image->executable, failure, UNCHECKED_UNABLE, true);
    } else {
      add_graph(report, image, &graph);
    }
    object_graph_clear(&graph);
  }
  progress_end();
  g_ptr_array_sort(report->heap.roots, compare_roots);
  report_sort(report);
}
