/* SARIF 2.1.0, for code scanning services and editors. */
#include "report/fingerprint.h"
#include "report/formats.h"
#include "report/heap/heap_root.h"
#include "report/json_values.h"
#include "report/user_text.h"

#define SOURCE_ROOT "SRCROOT"

/* Frames repeat from stack to stack, so each becomes one shared object. */
struct builder {
  const char *root;
  GHashTable *frames;
};

/* Services want paths from the top of the checkout, and tests often run in a folder below it. */
static char *checkout_around(const char *directory) {
  for (char *at = g_strdup(directory);;) {
    g_autofree char *marker = g_build_filename(at, ".git", NULL);
    if (g_file_test(marker, G_FILE_TEST_EXISTS)) return at;
    g_autofree char *below = at;
    at = g_path_get_dirname(below);
    if (g_str_equal(at, below)) {
      g_free(at);
      return g_strdup(directory);
    }
  }
}

static json_t *artifact_location(const char *root, const char *path) {
  const char *relative = g_path_is_absolute(path) ? path_below(path, root) : path;
  g_autofree char *escaped = g_uri_escape_string(relative ? relative : path, "/", FALSE);
  if (relative) return json_pack("{s:s, s:s}", "uri", escaped, "uriBaseId", SOURCE_ROOT);
  return json_pack("{s:s+}", "uri", "file://", escaped);
}

/* Braces and square brackets are placeholders and links in a message (3.11.5, 3.11.6). */
static json_t *message(const char *text) {
  g_autoptr(GString) escaped = g_string_new(text);
  g_string_replace(escaped, "{", "{{", 0);
  g_string_replace(escaped, "}", "}}", 0);
  g_string_replace(escaped, "[", "\\[", 0);
  g_string_replace(escaped, "]", "\\]", 0);
  return json_pack("{s:s}", "text", escaped->str);
}

static json_t *location(const char *root, const struct frame *frame) {
  json_t *physical = json_object();
  const char *path = frame->file ? frame->file : frame->module;
  if (path) json_object_set_new(physical, "artifactLocation", artifact_location(root, path));
  if (frame->file && frame->line)
    json_object_set_new(physical, "region",
                        json_pack("{s:I}", "startLine", (json_int_t)frame->line));
  if (!frame->file)
    json_object_set_new(physical, "address",
                        json_pack("{s:o}", "absoluteAddress", count_json(frame->offset)));
  g_autoptr(GString) name = g_string_new(NULL);
  append_frame_name(name, frame);
  return json_pack("{s:o, s:[{s:s, s:s}]}", "physicalLocation", physical, "logicalLocations",
                   "fullyQualifiedName", name->str, "kind", "function");
}

static json_t *frame_json(const struct builder *builder, const struct frame *frame) {
  json_t *object = g_hash_table_lookup(builder->frames, frame);
  if (object) return object;
  object =
      json_pack("{s:o, s:s*}", "location", location(builder->root, frame), "module", frame->module);
  g_hash_table_insert(builder->frames, (void *)frame, object);
  return object;
}

static json_t *stack_json(const struct builder *builder, const struct stack *stack,
                          const char *role, struct record_amount amount) {
  json_t *frames = json_array();
  size_t depth = stack->size_class ? 0 : stack_useful_depth(stack);
  for (size_t i = 0; i < depth; i++)
    json_array_append(frames, frame_json(builder, stack->frames[i]));
  g_autoptr(GString) text = g_string_new(role);
  append_amount(text, amount);
  if (stack->size_class)
    g_string_append_printf(text, " of %s", stack->size_class);
  else
    g_string_append_printf(text, " from %s", allocator_name(stack->allocator));
  return json_pack("{s:o, s:o}", "message", message(text->str), "frames", frames);
}

/* The schema wants these distinct, so each is numbered. */
static json_t *stacks_json(const struct builder *builder, const struct finding *finding) {
  json_t *stacks = json_pack("[o]", stack_json(builder, finding->stack, "", finding->direct));
  for (guint i = 0; i < finding->held->len; i++) {
    const struct holding *holding = &g_array_index(finding->held, struct holding, i);
    g_autofree char *role = g_strdup_printf("Held (%u): ", i + 1);
    json_array_append_new(stacks, stack_json(builder, holding->stack, role, holding->amount));
  }
  for (guint i = 0; finding->path && i < finding->path->len; i++) {
    const struct holding *step = &g_array_index(finding->path, struct holding, i);
    g_autofree char *role = g_strdup_printf("Path (%u): ", i + 1);
    json_array_append_new(stacks, stack_json(builder, step->stack, role, step->amount));
  }
  return stacks;
}

/* An annotation shows only on a file of the checkout, so such a frame is preferred. */
static const struct frame *frame_to_annotate(const char *root, const struct stack *stack) {
  for (size_t i = 0; i < stack->depth; i++)
    if (stack->frames[i]->file && path_below(stack->frames[i]->file, root)) return stack->frames[i];
  return stack->size_class ? NULL : stack_culprit(stack);
}

static const char *level_of(enum finding_kind kind) {
  return finding_traits[kind].fails ? "error" : "note";
}

static json_t *result_json(const struct builder *builder, const struct finding *finding) {
  g_autoptr(GString) text = g_string_new(NULL);
  append_headline(text, finding);
  const struct frame *frame = frame_to_annotate(builder->root, finding->stack);
  json_t *locations = json_array();
  if (frame) {
    if (!finding->root) append_frame_name(g_string_append(text, ", allocated in "), frame);
    json_array_append_new(locations, location(builder->root, frame));
  }
  struct fingerprint fingerprint = fingerprint_of(finding->stack);
  json_t *result =
      json_pack("{s:s, s:s, s:o, s:o, s:o, s:{s:s}}", "ruleId", finding_traits[finding->kind].id,
                "level", level_of(finding->kind), "message", message(text->str), "locations",
                locations, "stacks", stacks_json(builder, finding), "partialFingerprints",
                "allocationFunctions/v1", fingerprint.functions);
  fingerprint_clear(&fingerprint);
  if (finding->root)
    json_object_set_new(json_object_get(result, "partialFingerprints"), "root/v1",
                        json_string(finding->root->label));
  return result;
}

static json_t *rules_json(const struct report *report) {
  json_t *rules = json_array();
  for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
    const struct finding_traits *traits = &finding_traits[kind];
    if (!report->lists_kind[kind]) continue;
    json_array_append_new(rules, json_pack("{s:s, s:{s:s+}, s:{s:s}, s:{s:s}}", "id", traits->id,
                                           "shortDescription", "text", "Memory ", traits->phrase,
                                           "fullDescription", "text", traits->meaning,
                                           "defaultConfiguration", "level", level_of(kind)));
  }
  return rules;
}

static json_t *invocation_json(const struct report *report) {
  json_t *notes = json_array();
  for (guint i = 0; i < report->unchecked->len; i++) {
    const struct unchecked *unchecked = &g_array_index(report->unchecked, struct unchecked, i);
    g_autoptr(GString) text = g_string_new(NULL);
    append_unchecked(text, unchecked);
    json_array_append_new(notes,
                          json_pack("{s:s, s:o}", "level", unchecked->fails ? "error" : "note",
                                    "message", message(text->str)));
  }
  return json_pack("{s:s, s:b, s:o}", "commandLine", report->command, "executionSuccessful",
                   report_is_complete(report), "toolExecutionNotifications", notes);
}

void render_sarif(const struct rendering *rendering) {
  const struct report *report = rendering->report;
  g_autofree char *root = checkout_around(rendering->directory);
  g_autofree char *root_uri = g_uri_escape_string(root, "/", FALSE);
  g_autoptr(GHashTable) frames = json_cache_new();
  const struct builder builder = {root, frames};
  json_t *results = json_array();
  for (guint i = 0; i < report_listed_findings(report); i++)
    json_array_append_new(results, result_json(&builder, report->findings->pdata[i]));
  json_t *run =
      json_pack("{s:{s:{s:s, s:s, s:o}}, s:[o], s:{s:{s:s++}}, s:o}", "tool", "driver", "name",
                "Gleaner", "version", PACKAGE_VERSION, "rules", rules_json(report), "invocations",
                invocation_json(report), "originalUriBaseIds", SOURCE_ROOT, "uri", "file://",
                root_uri, g_str_has_suffix(root_uri, "/") ? "" : "/", "results", results);
  append_json(rendering->out, json_pack("{s:s, s:s, s:[o]}", "$schema",
                                        "https://json.schemastore.org/sarif-2.1.0.json", "version",
                                        "2.1.0", "runs", run));
}
