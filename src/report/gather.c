#include "report/gather.h"

#include "report/heap/retention.h"
#include "report/user_text.h"

/* A hash key of two words. */
struct pair {
  uint64_t first;
  uint64_t second;
};

static guint hash_pair(const void *key) {
  const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const struct pair *pair = key;
  return (guint)(((pair->first * golden_ratio + pair->second) * golden_ratio) >> 32);
}

static gboolean same_pair(const void *left, const void *right) {
  const struct pair *a = left, *b = right;
  return a->first == b->first && a->second == b->second;
}

/* Its entries are structs that start with their key. */
static GHashTable *pair_table_new(void) {
  return g_hash_table_new_full(hash_pair, same_pair, g_free, NULL);
}

/* The entry for `key`, made of zeros if it is new. */
static void *entry_for(GHashTable *table, struct pair key, size_t size) {
  struct pair *entry = g_hash_table_lookup(table, &key);
  if (!entry) {
    entry = g_malloc0(size);
    *entry = key;
    g_hash_table_add(table, entry);
  }
  return entry;
}

struct finding_entry {
  struct pair stack_and_kind;
  struct finding *finding;
  const struct image *last_seen_in;
};

struct holding_entry {
  struct pair finding_and_stack;
  guint position; /* in the finding's `held`, from 1 */
};

/* What has been counted of one site of one owner; see "Fork" in graph/records.h. */
struct ledger_entry {
  struct pair owner_and_site;
  struct record_amount counted;
  struct record_amount in_check;
  uint64_t check;
};

struct gathering {
  struct report *report;
  GHashTable *findings;
  GHashTable *holdings;
  GHashTable *ledgers[FINDING_KINDS];
  uint64_t check; /* numbers the checks of all images */

  /* Of the image at hand. */
  const struct image *image;
  GHashTable *modules; /* id -> struct module */
  GHashTable *sites;   /* id -> struct site */
};

struct site {
  struct record record;
  const struct stack *stack; /* NULL until needed, since names are costly */
};

static struct site *site_of(const struct gathering *gathering, uint32_t id) {
  return g_hash_table_lookup(gathering->sites, GUINT_TO_POINTER(id));
}

static const struct stack *stack_of(const struct gathering *gathering, uint32_t id) {
  struct site *site = site_of(gathering, id);
  if (!site->stack)
    site->stack = stack_table_stack(gathering->report->stacks, &site->record, gathering->modules);
  return site->stack;
}

static struct finding *finding_for(struct gathering *gathering, enum finding_kind kind,
                                   uint32_t site) {
  const struct stack *stack = stack_of(gathering, site);
  const struct image *image = gathering->image;
  struct finding_entry *entry =
      entry_for(gathering->findings, (struct pair){(uintptr_t)stack, kind}, sizeof *entry);
  if (!entry->finding) {
    entry->finding = finding_new(kind, stack);
    entry->finding->first_command = image_command(image);
    entry->finding->first_pid = image->start.moment.pid;
    struct report *report = gathering->report;
    g_ptr_array_add(kind == FINDING_UNREACHABLE ? report->unreachable : report->findings,
                    entry->finding);
  }
  if (entry->last_seen_in != image) {
    entry->last_seen_in = image;
    entry->finding->processes++;
    const char *program = printable(image->executable);
    if (!g_ptr_array_find(entry->finding->programs, program, NULL))
      g_ptr_array_add(entry->finding->programs, (void *)program);
  }
  return entry->finding;
}

/* The part of `amount` that no earlier check has already counted. */
static struct record_amount not_yet_counted(struct gathering *gathering, enum finding_kind kind,
                                            uint32_t site, struct record_amount amount) {
  struct pair key = {site_of(gathering, site)->record.site->owner, site};
  struct ledger_entry *entry = entry_for(gathering->ledgers[kind], key, sizeof *entry);
  if (entry->check != gathering->check) entry->in_check = (struct record_amount){0};
  entry->check = gathering->check;
  amount_add(&entry->in_check, amount);
  struct record_amount fresh = amount_excess(entry->in_check, entry->counted);
  amount_add(&entry->counted, fresh);
  return fresh;
}

static void add_lost(struct gathering *gathering, const struct record_lost *row) {
  struct record_amount fresh = not_yet_counted(gathering, FINDING_LOST, row->site, row->amount);
  if (amount_is_zero(fresh)) return;
  /* What has been reclaimed is known by its own stack alone, and the rest must add up with it. */
  if (gathering->report->counts_reclaimed) {
    amount_add(&finding_for(gathering, FINDING_LOST, row->site)->direct, fresh);
    return;
  }
  struct finding *finding = finding_for(gathering, FINDING_LOST, row->head_site);
  if (row->role == RECORD_HEAD) {
    amount_add(&finding->direct, fresh);
    if (row->cycle) finding->cycles += fresh.blocks;
    return;
  }
  const struct stack *stack = stack_of(gathering, row->site);
  struct holding_entry *entry = entry_for(
      gathering->holdings, (struct pair){(uintptr_t)finding, (uintptr_t)stack}, sizeof *entry);
  if (!entry->position)
    entry->position = g_array_append_vals(finding->held, &(struct holding){.stack = stack}, 1)->len;
  amount_add(&g_array_index(finding->held, struct holding, entry->position - 1).amount, fresh);
}

static void add_reclaimed(struct gathering *gathering, const struct record_reclaimed *row) {
  struct finding *finding = finding_for(gathering, FINDING_LOST, row->site);
  amount_add(&finding->direct, row->amount);
  amount_add(&finding->reclaimed, row->amount);
}

static void add_kept(struct gathering *gathering, const struct record_kept *row) {
  enum finding_kind kind = FINDING_POSSIBLY_LOST + row->kind;
  if (!gathering->report->lists_kind[kind]) return;
  struct record_amount fresh = not_yet_counted(gathering, kind, row->site, row->amount);
  if (!amount_is_zero(fresh)) amount_add(&finding_for(gathering, kind, row->site)->direct, fresh);
}

static void add_audited(struct gathering *gathering, const struct record_audit_finding *row) {
  _Static_assert(FINDING_FREED + RECORD_AUDIT_UNREACHABLE == FINDING_UNREACHABLE,
                 "the kinds of both enumerations are in the same order");
  if (gathering->report->kind != REPORT_AUDIT) return;
  if (row->kind != RECORD_AUDIT_UNWATCHED) {
    amount_add(&finding_for(gathering, FINDING_FREED + row->kind, row->site)->direct, row->amount);
    return;
  }
  amount_add(&finding_for(gathering, FINDING_UNREACHABLE, row->site)->unwatched, row->amount);
  amount_add(&gathering->report->unwatched, row->amount);
}

/* `rows` is at the check's first record. */
static void add_check(struct gathering *gathering, struct stream rows, bool is_last) {
  if (gathering->report->kind != REPORT_LEAKS) return;
  gathering->check++;
  for (struct record row; stream_next(&rows, &row) && row.type != RECORD_CHECKED;) {
    if (row.type == RECORD_LOST) add_lost(gathering, row.lost);
    /* What is lost stays lost, but what was reachable at an earlier check may since be freed. */
    if (row.type == RECORD_KEPT && is_last) add_kept(gathering, row.kept);
  }
}

static void define(GHashTable *table, uint32_t id, void *value) {
  g_hash_table_insert(table, GUINT_TO_POINTER(id), value);
}

static void add_image(struct gathering *gathering, const struct image *image) {
  g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  gathering->image = image;
  gathering->modules = modules;
  gathering->sites = sites;

  struct stream stream = stream_over(image->bytes);
  struct stream open_check = stream, whole_check = {0};
  for (struct record record; stream_next(&stream, &record);) {
    if (record.type == RECORD_MODULE) {
      define(modules, record.module->id, stack_table_module(gathering->report->stacks, &record));
    } else if (record.type == RECORD_SITE && !site_of(gathering, record.site->id)) {
      define(sites, record.site->id, g_memdup2(&(struct site){record, NULL}, sizeof(struct site)));
    } else if (record.type == RECORD_AUDIT_FINDING) {
      add_audited(gathering, record.audit_finding);
    } else if (record.type == RECORD_RECLAIMED) {
      add_reclaimed(gathering, record.reclaimed);
    } else if (record.type == RECORD_CHECKED) {
      add_check(gathering, whole_check, false);
      whole_check = open_check;
      open_check = stream;
    }
  }
  add_check(gathering, whole_check, true);
  gathering->modules = gathering->sites = NULL;
}

static void add_totals(struct report *report, const struct image *image) {
  amount_add(&report->kept.possibly_lost, image->last_check.possibly_lost);
  amount_add(&report->kept.still_reachable, image->last_check.still_reachable);
  report->audit.collections += image->audit.collections;
  amount_add(&report->audit.allocated, image->audit.allocated);
  amount_add(&report->audit.judged_dead, image->audit.judged_dead);
}

void gather_findings(struct report *report, const GPtrArray *images) {
  if (report->kind == REPORT_HEAP) {
    retention_gather(report, images);
    return;
  }
  struct gathering gathering = {
      .report = report, .findings = pair_table_new(), .holdings = pair_table_new()};
  for (size_t i = 0; i < FINDING_KINDS; i++) gathering.ledgers[i] = pair_table_new();
  for (guint i = 0; i < images->len; i++) {
    add_image(&gathering, images->pdata[i]);
    add_totals(report, images->pdata[i]);
  }
  for (size_t i = 0; i < FINDING_KINDS; i++) g_hash_table_unref(gathering.ledgers[i]);
  g_hash_table_unref(gathering.holdings);
  g_hash_table_unref(gathering.findings);
  report_sort(report);
}
