#include "report/baseline.h"

#include "report/queues.h"
#include "report/stored.h"

/* The entries of one report that differ at most in the depth of a recursion. */
struct leak {
  struct fingerprint fingerprint;
  struct record_amount amount;
  GHashTable *held; /* of a stored leak: the functions of a stack -> struct record_amount */
  struct record_amount direct; /* likewise */
  struct leak *partner;        /* in the other report */
};

struct leak_set {
  GPtrArray *list;
  GHashTable *by_places;
};

struct baseline {
  struct leak_set leaks;
};

static void free_leak(void *data) {
  struct leak *leak = data;
  fingerprint_clear(&leak->fingerprint);
  if (leak->held) g_hash_table_unref(leak->held);
  g_free(leak);
}

static struct leak_set leak_set_new(void) {
  return (struct leak_set){g_ptr_array_new_with_free_func(free_leak),
                           g_hash_table_new(g_str_hash, g_str_equal)};
}

static void leak_set_clear(struct leak_set *set) {
  g_hash_table_unref(set->by_places);
  g_ptr_array_unref(set->list);
}

static struct leak *leak_set_add(struct leak_set *set, struct fingerprint fingerprint,
                                 struct record_amount amount) {
  struct leak *leak = g_hash_table_lookup(set->by_places, fingerprint.places);
  if (leak) {
    fingerprint_clear(&fingerprint);
  } else {
    leak = g_new(struct leak, 1);
    *leak = (struct leak){.fingerprint = fingerprint};
    g_ptr_array_add(set->list, leak);
    g_hash_table_insert(set->by_places, fingerprint.places, leak);
  }
  amount_add(&leak->amount, amount);
  return leak;
}

/* ---- Reading ---- */

static bool read_blocks(const json_t *entry, struct record_amount *amount,
                        struct fingerprint *fingerprint, GError **error) {
  return stored_count(entry, "bytes", false, &amount->bytes, error) &&
         stored_count(entry, "blocks", false, &amount->blocks, error) &&
         stored_fingerprint(entry, fingerprint, error);
}

/* Clears the fingerprint. */
static struct record_amount *held_by(struct leak *leak, struct fingerprint fingerprint) {
  if (!leak->held) leak->held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  struct record_amount *amount = g_hash_table_lookup(leak->held, fingerprint.functions);
  if (!amount)
    g_hash_table_insert(leak->held, g_steal_pointer(&fingerprint.functions),
                        amount = g_new0(struct record_amount, 1));
  fingerprint_clear(&fingerprint);
  return amount;
}

static bool read_leak(void *set, const json_t *entry, GError **error) {
  struct record_amount amount, member;
  struct fingerprint fingerprint;
  if (!read_blocks(entry, &amount, &fingerprint, error)) return false;
  struct leak *leak = leak_set_add(set, fingerprint, amount);
  const json_t *holds = json_object_get(entry, "holds");
  for (size_t i = 0; i < json_array_size(holds); i++) {
    if (!read_blocks(json_array_get(holds, i), &member, &fingerprint, error)) {
      g_prefix_error(error, "holds[%zu]: ", i);
      return false;
    }
    amount_add(held_by(leak, fingerprint), member);
    amount = amount_excess(amount, member);
  }
  amount_add(&leak->direct, amount);
  return true;
}

struct baseline *baseline_parse(const char *file, const char *text, GError **error) {
  /* A report made against a baseline is itself a whole baseline. */
  static const struct stored_form form = {"leaks", {"leaks", "known_leaks"}, read_leak};
  struct baseline *baseline = g_new(struct baseline, 1);
  baseline->leaks = leak_set_new();
  if (stored_parse(&form, &baseline->leaks, file, text, error)) return baseline;
  baseline_free(baseline);
  return NULL;
}

struct baseline *baseline_load(const char *path, GError **error) {
  g_autofree char *text = stored_text(path, error);
  return text ? baseline_parse(path, text, error) : NULL;
}

void baseline_free(struct baseline *baseline) {
  leak_set_clear(&baseline->leaks);
  g_free(baseline);
}

/* ---- Comparing ---- */

/* Where the same functions leak more often than before, the closest likenesses pair off first, so
 * that the leak left over is the new one. */
enum likeness {
  SAME_PLACES_AND_BYTES,
  SAME_BYTES,
  SAME_PLACES,
  SAME_FUNCTIONS,
  SAME_OUTLINE_AND_BYTES,
  SAME_OUTLINE,
  LIKENESSES
};

static char *likeness_key(const struct leak *leak, enum likeness likeness, bool is_earlier) {
  /* Only between a build with debug information and one without. */
  if (likeness >= SAME_OUTLINE_AND_BYTES)
    return g_strdup_printf("%s %d %" G_GUINT64_FORMAT, leak->fingerprint.outline,
                           leak->fingerprint.has_lines == is_earlier,
                           likeness == SAME_OUTLINE_AND_BYTES ? leak->amount.bytes : 0);
  bool by_places = likeness == SAME_PLACES_AND_BYTES || likeness == SAME_PLACES;
  return g_strdup_printf("%s %" G_GUINT64_FORMAT,
                         by_places ? leak->fingerprint.places : leak->fingerprint.functions,
                         likeness <= SAME_BYTES ? leak->amount.bytes : 0);
}

static void pair_off(const GPtrArray *earlier, const GPtrArray *present, enum likeness likeness) {
  g_autoptr(GHashTable) waiting = queues_new();
  for (guint i = 0; i < earlier->len; i++) {
    struct leak *leak = earlier->pdata[i];
    if (!leak->partner) queues_push(waiting, likeness_key(leak, likeness, true), leak);
  }
  for (guint i = 0; i < present->len; i++) {
    struct leak *leak = present->pdata[i];
    if (leak->partner) continue;
    g_autofree char *key = likeness_key(leak, likeness, false);
    GQueue *queue = g_hash_table_lookup(waiting, key);
    leak->partner = queue ? g_queue_pop_head(queue) : NULL;
    if (leak->partner) leak->partner->partner = leak;
  }
}

/* Leaves in `present` what `earlier` covers, uses that much of it up, and gives the rest. */
static struct record_amount take_excess(struct record_amount *present,
                                        struct record_amount *earlier) {
  struct record_amount excess = amount_excess(*present, *earlier);
  *earlier = amount_excess(*earlier, *present);
  *present = amount_excess(*present, excess);
  return excess;
}

static struct finding *split_off_growth(struct finding *known, struct leak *earlier) {
  struct finding *grown = finding_new_like(known->kind, known);
  grown->direct = take_excess(&known->direct, &earlier->direct);
  grown->cycles = known->cycles - MIN(known->cycles, known->direct.blocks);
  known->cycles -= grown->cycles;
  /* The collector gets to the older blocks first. */
  struct record_amount older = known->direct;
  grown->reclaimed = take_excess(&known->reclaimed, &older);
  for (guint i = 0; i < known->held->len; i++) {
    struct holding *holding = &g_array_index(known->held, struct holding, i);
    struct holding more = *holding;
    more.amount = take_excess(&holding->amount, held_by(earlier, fingerprint_of(holding->stack)));
    if (!amount_is_zero(more.amount)) g_array_append_val(grown->held, more);
  }
  return grown;
}

enum growth_rule { GROWTH_IS_EXCUSED, GROWTH_FAILS, GROWTH_IS_SPLIT_OFF };

static void compare(struct baseline *baseline, struct report *report, enum growth_rule rule) {
  gsize count;
  g_autofree struct finding **findings = (void *)g_ptr_array_steal(report->findings, &count);
  g_autofree struct leak **leaks = g_new0(struct leak *, count);
  struct leak_set present = leak_set_new();
  for (size_t i = 0; i < count; i++)
    if (findings[i]->kind == FINDING_LOST)
      leaks[i] =
          leak_set_add(&present, fingerprint_of(findings[i]->stack), finding_total(findings[i]));
  for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++)
    pair_off(baseline->leaks.list, present.list, likeness);

  for (size_t i = 0; i < count; i++) {
    struct leak *earlier = leaks[i] ? leaks[i]->partner : NULL;
    if (earlier) {
      /* The findings that make up one leak draw on its earlier amount in turn. */
      struct record_amount total = finding_total(findings[i]);
      findings[i]->growth = amount_excess(total, earlier->amount);
      earlier->amount = amount_excess(earlier->amount, total);
    }
    if (earlier && rule == GROWTH_IS_SPLIT_OFF) {
      struct finding *grown = split_off_growth(findings[i], earlier);
      struct record_amount more = finding_total(grown);
      if (!amount_is_zero(more))
        g_ptr_array_add(report->findings, grown);
      else
        finding_free(grown);
      findings[i]->growth = (struct record_amount){0};
    }
    bool excused = earlier && !(rule == GROWTH_FAILS && finding_has_grown(findings[i]));
    g_ptr_array_add(excused ? report->known : report->findings, findings[i]);
  }
  report->has_baseline = true;
  for (guint i = 0; i < baseline->leaks.list->len; i++) {
    const struct leak *earlier = baseline->leaks.list->pdata[i];
    report->baseline_gone += !earlier->partner;
  }
  leak_set_clear(&present);
}

void baseline_apply(struct baseline *baseline, struct report *report, bool growth_fails) {
  compare(baseline, report, growth_fails ? GROWTH_FAILS : GROWTH_IS_EXCUSED);
}

void baseline_subtract(struct baseline *baseline, struct report *report) {
  compare(baseline, report, GROWTH_IS_SPLIT_OFF);
  report_sort(report);
}
