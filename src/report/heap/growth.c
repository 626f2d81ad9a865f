#include "report/heap/growth.h"

#include "report/error.h"
#include "report/heap/heap_root.h"
#include "report/queues.h"
#include "report/stored.h"
#include "report/user_text.h"

/* The blocks of one stack in one finding. Strings are interned. */
struct part {
  const char *root;
  const char *places;
  const char *functions;
  struct record_amount amount; /* what the other report has not yet accounted for */
};

struct earlier_heap {
  GArray *parts;
  struct record_amount reachable;
};

static struct part part_of(const char *root, struct fingerprint fingerprint,
                           struct record_amount amount) {
  struct part part = {root, g_intern_string(fingerprint.places),
                      g_intern_string(fingerprint.functions), amount};
  fingerprint_clear(&fingerprint);
  return part;
}

/* ---- Reading ---- */

static bool read_part(struct earlier_heap *earlier, const char *root, const json_t *object,
                      bool is_head, GError **error) {
  struct record_amount amount;
  if (!stored_count(object, is_head ? "direct_bytes" : "bytes", false, &amount.bytes, error) ||
      !stored_count(object, is_head ? "direct_blocks" : "blocks", false, &amount.blocks, error))
    return false;
  struct fingerprint fingerprint;
  if (!stored_fingerprint(object, &fingerprint, error)) return false;
  struct part part = part_of(root, fingerprint, amount);
  g_array_append_val(earlier->parts, part);
  amount_add(&earlier->reachable, amount);
  return true;
}

static bool read_retainer(void *earlier, const json_t *entry, GError **error) {
  const char *root = printable(json_string_value(json_object_get(entry, "root")));
  const json_t *held = json_object_get(entry, "holds");
  if (!root) return FAIL(error, "'root' is not a string");
  if (!json_is_array(held)) return FAIL(error, "'holds' is not an array");
  for (size_t i = 0; i < json_array_size(held); i++) {
    if (!read_part(earlier, root, json_array_get(held, i), false, error)) {
      g_prefix_error(error, "holds[%zu]: ", i);
      return false;
    }
  }
  return read_part(earlier, root, entry, true, error);
}

struct earlier_heap *earlier_heap_load(const char *path, GError **error) {
  static const struct stored_form form = {"heap", {"retainers"}, read_retainer};
  g_autofree char *text = stored_text(path, error);
  struct earlier_heap *earlier = g_new0(struct earlier_heap, 1);
  earlier->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
  if (text && stored_parse(&form, earlier, path, text, error)) return earlier;
  earlier_heap_free(earlier);
  return NULL;
}

void earlier_heap_free(struct earlier_heap *earlier) {
  g_array_unref(earlier->parts);
  g_free(earlier);
}

/* ---- Comparing ---- */

enum likeness { ROOT_AND_PLACES, ROOT_AND_FUNCTIONS, PLACES, FUNCTIONS, LIKENESSES };

static char *likeness_key(const struct part *part, enum likeness likeness) {
  return g_strconcat(likeness == ROOT_AND_PLACES || likeness == PLACES ? part->places
                                                                       : part->functions,
                     " ", likeness < PLACES ? part->root : "", NULL);
}

static bool is_spent(const struct part *part) { return !part->amount.bytes; }

static void set_off(GArray *earlier, GArray *present, enum likeness likeness) {
  g_autoptr(GHashTable) waiting = queues_new();
  for (guint i = 0; i < earlier->len; i++) {
    struct part *part = &g_array_index(earlier, struct part, i);
    if (!is_spent(part)) queues_push(waiting, likeness_key(part, likeness), part);
  }
  /* Smallest first, so that what is left over goes to the largest. */
  for (guint i = present->len; i-- > 0;) {
    struct part *part = &g_array_index(present, struct part, i);
    if (is_spent(part)) continue;
    g_autofree char *key = likeness_key(part, likeness);
    GQueue *queue = g_hash_table_lookup(waiting, key);
    while (queue && queue->length && !is_spent(part)) {
      struct part *before = g_queue_peek_head(queue);
      struct record_amount left = amount_excess(before->amount, part->amount);
      part->amount = amount_excess(part->amount, before->amount);
      before->amount = left;
      if (is_spent(before)) g_queue_pop_head(queue);
    }
  }
}

static void add_part(GArray *parts, GHashTable *known, const struct finding *finding,
                     struct holding holding) {
  const struct stack *stack = holding.stack;
  guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(known, stack));
  struct part part = earlier ? g_array_index(parts, struct part, earlier - 1)
                             : part_of(NULL, fingerprint_of(stack), holding.amount);
  part.root = finding->root->label;
  part.amount = holding.amount;
  g_hash_table_insert(known, (void *)stack, GUINT_TO_POINTER(g_array_append_val(parts, part)->len));
}

/* For each finding, its own blocks and then each holding. */
static GArray *parts_of(const GPtrArray *findings) {
  GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct part));
  g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < findings->len; i++) {
    const struct finding *finding = findings->pdata[i];
    add_part(parts, known, finding, (struct holding){finding->stack, finding->direct});
    for (guint j = 0; j < finding->held->len; j++)
      add_part(parts, known, finding, g_array_index(finding->held, struct holding, j));
  }
  return parts;
}

static struct finding *growth_of(const struct finding *whole, const struct part *parts,
                                 enum finding_kind kind) {
  struct finding *grown = finding_new_like(kind, whole);
  if (!is_spent(parts)) grown->direct = parts->amount;
  for (guint i = 0; i < whole->held->len; i++) {
    struct holding more = {g_array_index(whole->held, struct holding, i).stack,
                           parts[i + 1].amount};
    if (more.amount.bytes) g_array_append_val(grown->held, more);
  }
  grown->root = whole->root;
  grown->path = g_array_ref(whole->path);
  grown->whole = whole;
  return grown;
}

void growth_apply(struct earlier_heap *earlier, struct report *report, bool growth_fails) {
  enum finding_kind kind = growth_fails ? FINDING_OVERGROWN : FINDING_GROWN;
  g_ptr_array_extend_and_steal(report->known, g_ptr_array_ref(report->findings));
  g_autoptr(GArray) present = parts_of(report->known);
  for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
    set_off(earlier->parts, present, likeness);

  const struct part *parts = (const void *)present->data;
  for (guint i = 0; i < report->known->len; i++) {
    const struct finding *whole = report->known->pdata[i];
    struct finding *grown = growth_of(whole, parts, kind);
    parts += 1 + whole->held->len;
    if (finding_total(grown).bytes)
      g_ptr_array_add(report->findings, grown);
    else
      finding_free(grown);
  }
  report->has_baseline = true;
  report->heap.earlier = earlier->reachable;
  report->lists_kind[FINDING_RETAINED] = false;
  report->lists_kind[kind] = true;
  report_sort(report);
}
