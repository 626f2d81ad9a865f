/* The stored form of a report. doc/reports.md lists the fields. */
#include "report/formats.h"
#include "report/heap/heap_root.h"
#include "report/json_values.h"

/* Frames repeat from stack to stack, so each becomes one shared object. */
struct builder {
  const struct report *report;
  GHashTable *frames;
};

static json_t *frame_json(const struct builder *builder, const struct frame *frame) {
  json_t *object = g_hash_table_lookup(builder->frames, frame);
  if (object) return object;
  object = create_frame_json(frame);
  g_hash_table_insert(builder->frames, (void *)frame, object);
  return object;
}

static void set_stack(const struct builder *builder, json_t *object, const struct stack *stack) {
  json_t *frames = json_array();
  size_t depth = stack->size_class ? 0 : stack_useful_depth(stack);
  for (size_t i = 0; i < depth; i++)
    json_array_append(frames, frame_json(builder, stack->frames[i]));
  if (stack->size_class)
    json_object_set_new(object, "size_class", json_string(stack->size_class));
  else
    json_object_set_new(object, "allocator", json_string(allocator_name(stack->allocator)));
  json_object_set_new(object, "stack", frames);
}

static void set_structure(const struct builder *builder, json_t *object,
                          const struct finding *finding) {
  set_amount(object, "direct_", finding->direct);
  set_amount(object, "indirect_", amount_excess(finding_total(finding), finding->direct));
  if (!finding->root) json_object_set_new(object, "cycle", json_boolean(finding->cycles));
  json_t *held = json_array();
  for (guint i = 0; i < finding->held->len; i++) {
    const struct holding *holding = &g_array_index(finding->held, struct holding, i);
    json_t *member = json_object();
    set_amount(member, "", holding->amount);
    set_stack(builder, member, holding->stack);
    json_array_append_new(held, member);
  }
  json_object_set_new(object, "holds", held);
}

/* Many findings pass through one step, so it has only the frame to blame. */
static json_t *step_json(const struct builder *builder, const struct holding *step) {
  const struct frame *culprit = stack_culprit(step->stack);
  struct stack brief = {step->stack->allocator, 1, &culprit, step->stack->size_class};
  json_t *object = json_object();
  set_amount(object, "", step->amount);
  set_stack(builder, object, &brief);
  return object;
}

static void set_path(const struct builder *builder, json_t *object, const struct finding *finding) {
  set_count(object, "pid", finding->first_pid);
  json_object_set_new(object, "root", json_string(finding->root->label));
  json_t *path = json_array();
  for (guint i = 0; i < finding->path->len; i++)
    json_array_append_new(path,
                          step_json(builder, &g_array_index(finding->path, struct holding, i)));
  json_object_set_new(object, "path", path);
  if (finding->whole) {
    set_amount(object, "now_", finding_total(finding->whole));
    return;
  }
  set_amount(object, "shared_", finding->shared);
  if (finding->rival)
    json_object_set_new(object, "shared_with", json_string(finding->rival->label));
}

static json_t *finding_json(const struct builder *builder, const struct finding *finding) {
  json_t *object = json_pack("{s:s}", "kind", finding_traits[finding->kind].id);
  set_amount(object, "", finding_total(finding));
  if (builder->report->counts_reclaimed) set_amount(object, "reclaimed_", finding->reclaimed);
  if (finding->kind == FINDING_UNREACHABLE) set_amount(object, "unwatched_", finding->unwatched);
  if (finding_has_grown(finding)) set_amount(object, "growth_", finding->growth);
  set_count(object, "processes", finding->processes);
  json_t *programs = json_array();
  for (guint i = 0; i < finding->programs->len; i++)
    json_array_append_new(programs, json_string(finding->programs->pdata[i]));
  json_object_set_new(object, "programs", programs);
  if (finding->root) set_path(builder, object, finding);
  set_stack(builder, object, finding->stack);
  if (finding->kind == FINDING_LOST || finding->root) set_structure(builder, object, finding);
  return object;
}

static void set_findings(const struct builder *builder, json_t *root, const char *key,
                         const GPtrArray *findings, enum finding_kind first,
                         enum finding_kind last) {
  bool is_always_listed = builder->report->kind == REPORT_HEAP || first == FINDING_UNREACHABLE;
  if (!is_always_listed && !builder->report->lists_kind[first]) return;
  json_t *list = json_array();
  for (guint i = 0; i < findings->len; i++) {
    const struct finding *finding = findings->pdata[i];
    if (finding->kind >= first && finding->kind <= last)
      json_array_append_new(list, finding_json(builder, finding));
  }
  json_object_set_new(root, key, list);
}

static void set_processes(json_t *root, const struct report *report) {
  static const char *const causes[] = {[UNCHECKED_UNABLE] = "unable",
                                       [UNCHECKED_STILL_RUNNING] = "still-running",
                                       [UNCHECKED_KILLED] = "killed"};
  set_count(root, "processes_checked", report->processes_checked);
  set_count(root, "processes_skipped", report->processes_skipped);
  json_t *list = json_array();
  for (guint i = 0; i < report->unchecked->len; i++) {
    const struct unchecked *unchecked = &g_array_index(report->unchecked, struct unchecked, i);
    json_t *object =
        json_pack("{s:s, s:s, s:s, s:b}", "program", unchecked->program, "cause",
                  causes[unchecked->cause], "reason", unchecked->reason, "fails", unchecked->fails);
    set_count(object, "processes", unchecked->processes);
    json_array_append_new(list, object);
  }
  json_object_set_new(root, "unchecked", list);
}

static void set_suppressions(json_t *root, const struct report *report) {
  json_t *list = json_array();
  for (guint i = 0; i < report->rule_uses->len; i++) {
    const struct rule_use *use = &g_array_index(report->rule_uses, struct rule_use, i);
    json_t *object = json_pack("{s:s, s:s, s:I, s:b}", "name", use->name, "file", use->file, "line",
                               (json_int_t)use->line, "used", use->matched.blocks > 0);
    set_amount(object, "", use->matched);
    json_array_append_new(list, object);
  }
  set_amount(root, "suppressed_", report->suppressed);
  json_object_set_new(root, "suppressions", list);
}

static void set_totals(json_t *root, const struct report *report) {
  struct tally tally = tally_failures(report->findings);
  if (report->kind == REPORT_AUDIT) {
    set_amount(root, "hidden_", tally.total);
    set_count(root, "collections", report->audit.collections);
    set_amount(root, "allocated_", report->audit.allocated);
    set_amount(root, "judged_dead_", report->audit.judged_dead);
    set_amount(root, "unwatched_", report->unwatched);
    return;
  }
  set_amount(root, "lost_", tally.total);
  if (report->counts_reclaimed) set_amount(root, "reclaimed_", tally.reclaimed);
  set_amount(root, "direct_", tally.direct);
  set_amount(root, "indirect_", amount_excess(tally.total, tally.direct));
  set_amount(root, "possibly_lost_", report->kept.possibly_lost);
  set_amount(root, "still_reachable_", report->kept.still_reachable);
  if (report->has_baseline) set_amount(root, "known_", tally_failures(report->known).total);
}

static void set_heap(const struct builder *builder, json_t *root) {
  const struct report *report = builder->report;
  set_amount(root, "reachable_", report->heap.reachable);
  set_amount(root, "unreachable_", report->heap.unreachable);
  if (report->has_baseline) set_amount(root, "baseline_", report->heap.earlier);
  set_processes(root, report);
  json_t *list = json_array();
  for (guint i = 0; i < report->heap.roots->len; i++) {
    const struct heap_root *named = report->heap.roots->pdata[i];
    if (!root_total(named).blocks) break;
    json_t *object =
        json_pack("{s:s, s:s, s:s?, s:s?}", "root", named->label, "kind", root_kind_id(named->kind),
                  "name", named->name, "module", named->module);
    set_count(object, "pid", named->pid);
    if (named->thread) set_count(object, "thread", named->thread);
    set_amount(object, "retained_", named->retained);
    set_amount(object, "shared_", named->shared);
    json_array_append_new(list, object);
  }
  json_object_set_new(root, "roots", list);
  if (report->has_baseline)
    set_findings(builder, root, "growth", report->findings, FINDING_GROWN, FINDING_OVERGROWN);
  set_findings(builder, root, "retainers", report->has_baseline ? report->known : report->findings,
               FINDING_RETAINED, FINDING_RETAINED);
}

void render_json(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  g_autoptr(GHashTable) frames = json_cache_new();
  const struct builder builder = {report, frames};
  json_t *root =
      json_pack("{s:i, s:s, s:s, s:s, s:i, s:b}", "version", JSON_REPORT_VERSION, "gleaner",
                PACKAGE_VERSION, "report", report_kind_id(report->kind), "command", report->command,
                "command_status", report->command_status, "complete", report_is_complete(report));
  if (report->kind == REPORT_HEAP) {
    set_heap(&builder, root);
    append_json(rendering->out, root);
    return;
  }
  set_totals(root, report);
  set_processes(root, report);
  const GPtrArray *all = report->findings;
  set_findings(&builder, root, "leaks", all, FINDING_LOST, FINDING_LOST);
  if (report->has_baseline)
    set_findings(&builder, root, "known_leaks", report->known, FINDING_LOST, FINDING_LOST);
  set_findings(&builder, root, "possibly_lost", all, FINDING_POSSIBLY_LOST, FINDING_POSSIBLY_LOST);
  set_findings(&builder, root, "still_reachable", all, FINDING_STILL_REACHABLE,
               FINDING_STILL_REACHABLE);
  set_findings(&builder, root, "findings", all, FINDING_FREED, FINDING_READ);
  set_findings(&builder, root, "hints", all, FINDING_REACHED_AGAIN, FINDING_REACHED_AGAIN);
  if (report->kind == REPORT_AUDIT)
    set_findings(&builder, root, "unreachable", report->unreachable, FINDING_UNREACHABLE,
                 FINDING_UNREACHABLE);
  set_suppressions(root, report);
  append_json(rendering->out, root);
}
