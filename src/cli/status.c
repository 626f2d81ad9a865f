/* gleaner status. */
#include "cli/fail.h"
#include "cli/inquirer.h"
#include "cli/subcommand.h"
#include "os/clock.h"
#include "report/destination.h"
#include "report/formats.h"
#include "report/json_values.h"
#include "report/stack_table.h"
#include "report/user_text.h"

struct retained_site {
  struct record_amount amount;
  const char *reason;
  const struct stack *stack;
};

struct status {
  const struct image *image;
  struct record_status figures;
  const char *mode;
  const char *why_not_reclaiming; /* NULL if it is reclaiming. */
  struct record_retention retention;
  GArray *sites; /* Of struct retained_site. */
};

static double milliseconds(uint64_t ns) { return (double)ns / (double)NS_PER_MS; }

static void append_bytes(GString *out, const char *label, uint64_t bytes, const char *remark) {
  g_string_append_printf(out, "%-13s ", label);
  append_size(out, bytes);
  g_string_append(out, remark);
}

static void append_retained_sites(GString *out, const struct status *status) {
  if (status->sites->len)
    g_string_append(out, "\nUnreachable blocks from sites that are not confirmed leaks:\n");
  for (guint i = 0; i < status->sites->len; i++) {
    const struct retained_site *site = &g_array_index(status->sites, struct retained_site, i);
    append_size(g_string_append(out, "  "), site->amount.bytes);
    append_count(g_string_append(out, " in "), site->amount.blocks, "block", "blocks");
    g_string_append_printf(out, ": %s\n", site->reason);
    if (site->stack->depth) append_compact_stack(out, site->stack);
  }
}

static void write_text(GString *out, const struct status *status) {
  const struct record_status *figures = &status->figures;
  g_string_append_printf(out, "process:      %d: %s\n", inquirer_pid(),
                         image_command(status->image));
  g_string_append_printf(out, "options:      mode=%s free=%s stacks=%s\n", status->mode,
                         figures->holds_frees ? "safe" : "now", figures->has_stacks ? "yes" : "no");
  if (status->why_not_reclaiming)
    g_string_append_printf(out, "reclaiming:   no: %s\n", status->why_not_reclaiming);
  else
    g_string_append(out, "reclaiming:   yes\n");
  append_bytes(out, "allocated:", figures->allocated_bytes, " now, garbage included\n");
  if (figures->collections) {
    append_bytes(out, "live:", figures->live_bytes, " at the last collection\n");
    append_bytes(out, "retained:", status->retention.retained_bytes,
                 " unreachable, but not shown to be a leak\n");
    append_bytes(out, "on probation:", figures->probation_bytes, "\n");
  } else {
    g_string_append(out, "live:         not known before the first collection\n");
  }
  append_bytes(out, "reclaimed:", figures->reclaimed.bytes, " in ");
  append_count(out, figures->reclaimed.blocks, "block\n", "blocks\n");
  g_string_append(out, "sites:        ");
  append_count(out, status->retention.confirmed_sites, "confirmed leak, ", "confirmed leaks, ");
  append_count(out, status->retention.vetoed_sites, "vetoed\n", "vetoed\n");
  g_string_append(out, "collections:  ");
  append_count(out, figures->collections, "completed, ", "completed, ");
  append_count(out, figures->abandoned_collections, "abandoned\n", "abandoned\n");
  g_string_append_printf(out, "pauses:       %.2f ms at most, %.2f ms in all\n",
                         milliseconds(figures->max_pause_ns),
                         milliseconds(figures->total_pause_ns));
  append_retained_sites(out, status);
}

static json_t *create_sites_json(const GArray *sites) {
  json_t *list = json_array();
  for (guint i = 0; i < sites->len; i++) {
    const struct retained_site *site = &g_array_index(sites, struct retained_site, i);
    json_t *frames = json_array();
    for (size_t depth = 0; depth < stack_useful_depth(site->stack); depth++)
      json_array_append_new(frames, create_frame_json(site->stack->frames[depth]));
    json_t *object = json_pack("{s:s, s:o}", "why_retained", site->reason, "stack", frames);
    set_amount(object, "", site->amount);
    json_array_append_new(list, object);
  }
  return list;
}

/* The figures have the names that they have in the file of `stats=`. */
static void write_json(GString *out, const struct status *status) {
  const struct record_status *figures = &status->figures;
  json_t *root = json_pack(
      "{s:i, s:i, s:s, s:s, s:s, s:b, s:b, s:s*}", "version", JSON_REPORT_VERSION, "pid",
      inquirer_pid(), "command", image_command(status->image), "mode", status->mode, "free",
      figures->holds_frees ? "safe" : "now", "stacks", figures->has_stacks, "reclaiming",
      !status->why_not_reclaiming, "why_not_reclaiming", status->why_not_reclaiming);
  set_count(root, "collections", figures->collections);
  set_count(root, "abandoned_collections", figures->abandoned_collections);
  set_amount(root, "reclaimed_", figures->reclaimed);
  set_count(root, "live_bytes", figures->live_bytes);
  set_count(root, "probation_bytes", figures->probation_bytes);
  set_count(root, "allocated_bytes", figures->allocated_bytes);
  set_count(root, "retained_bytes", status->retention.retained_bytes);
  set_count(root, "confirmed_sites", status->retention.confirmed_sites);
  set_count(root, "vetoed_sites", status->retention.vetoed_sites);
  json_object_set_new(root, "retained_sites", create_sites_json(status->sites));
  json_object_set_new(root, "max_pause_ms", json_real(milliseconds(figures->max_pause_ns)));
  json_object_set_new(root, "total_pause_ms", json_real(milliseconds(figures->total_pause_ns)));
  append_json(out, root);
}

static void (*write_status)(GString *out, const struct status *status) = write_text;

static void take_format(const char *name) {
  bool is_json = !g_ascii_strcasecmp(name, "json");
  if (!is_json && g_ascii_strcasecmp(name, "text"))
    fail(EXIT_GLEANER_FAILED, "unknown format '%s'; the formats are text, json", name);
  write_status = is_json ? write_json : write_text;
}

static struct status read_status(const struct image *image) {
  static const char *const modes[] = {[RECORD_MODE_LEAKS] = "leaks",
                                      [RECORD_MODE_AUDIT] = "audit",
                                      [RECORD_MODE_COLLECT] = "collect"};
  struct status status = {.image = image,
                          .sites = g_array_new(FALSE, FALSE, sizeof(struct retained_site))};
  struct stack_table *stacks = stack_table_new();
  g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
  const struct stack *stack = NULL;
  struct stream stream = stream_over(image->bytes);
  for (struct record record; stream_next(&stream, &record);) {
    if (record.type == RECORD_STATUS && image->start.mode < COUNT_OF(modes)) {
      status.figures = *record.status;
      status.mode = modes[image->start.mode];
      status.why_not_reclaiming = *record.strings[0] ? printable(record.strings[0]) : NULL;
    } else if (record.type == RECORD_RETENTION) {
      status.retention = *record.retention;
    } else if (record.type == RECORD_MODULE) {
      g_hash_table_insert(modules, GUINT_TO_POINTER(record.module->id),
                          stack_table_module(stacks, &record));
    } else if (record.type == RECORD_SITE) {
      stack = stack_table_stack(stacks, &record, modules);
    } else if (record.type == RECORD_RETAINED_SITE && stack) {
      struct retained_site site = {record.retained_site->amount, printable(record.strings[0]),
                                   stack};
      g_array_append_val(status.sites, site);
    }
  }
  if (!status.mode) fail(EXIT_GLEANER_FAILED, "process %d gave no status", inquirer_pid());
  return status;
}

static int status(struct invocation *invocation) {
  if (!inquirer_pid() || *invocation->command)
    fail(EXIT_GLEANER_FAILED, "name the process, and nothing else: gleaner status --pid=PID");
  struct status found = read_status(inquirer_ask(INQUIRY_STATUS, 0));
  g_autoptr(GString) out = g_string_new(NULL);
  write_status(out, &found);
  GError *error = NULL;
  if (!destination_write("-", out, &error)) fail(EXIT_GLEANER_FAILED, "%s", error->message);
  return 0;
}

static const struct own_option own_options[] = {
    PID_OPTION, {"format", "text|json", "how to write it", take_format, false}, {0}};

const struct subcommand status_subcommand = {
    .name = "status",
    .usage = "[OPTIONS] --pid=PID",
    .summary = "Show whether a running process is reclaiming memory, how much, and if not, why.",
    .own_options = own_options,
    .starts_no_program = true,
    .main = status,
};
