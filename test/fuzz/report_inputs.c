/* A libFuzzer target for all that the command parses: records, suppressions and baselines. Each
 * input is tried as each of them, and whatever comes of it is written in every format. */
#include "report/baseline.h"
#include "report/census.h"
#include "report/formats.h"
#include "report/gather.h"
#include "report/rules.h"
#include "report/suppress.h"
#include "report/text_file.h"

static const char *no_obstacle(const char *path) {
  (void)path;
  return NULL;
}

static void add_records(struct report *report, const void *data, size_t size) {
  g_autoptr(GBytes) bytes = g_bytes_new(data, size);
  struct image *image = image_read(bytes, NULL);
  if (!image) return;
  g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
  g_ptr_array_add(images, image);
  const struct census_rules rules = {.command = &(struct launch){.path = "command"},
                                     .obstacle = no_obstacle};
  g_autoptr(GPtrArray) selection = census_take(report, images, &rules);
  gather_findings(report, selection);
}

static void add_known_leak(struct report *report) {
  static const struct frame named = {"main", "main", "main", "/a.c", 1, false, "/app", 1}, bare;
  static const struct frame *frames[] = {&bare, &named, &bare};
  static const struct stack stack = {RECORD_REALLOC, G_N_ELEMENTS(frames), frames, NULL};
  struct finding *finding = finding_new(FINDING_LOST, &stack);
  finding->direct = (struct record_amount){1, 1};
  g_ptr_array_add(report->findings, finding);
}

static void apply_text(struct report *report, const void *data, size_t size) {
  g_autofree char *text = text_file_decode("input", data, size, NULL);
  if (!text) return;
  g_autoptr(GPtrArray) rules = rules_new();
  if (rules_parse(rules, "input", text, NULL)) suppress_findings(report, rules);
  struct baseline *baseline = baseline_parse("input", text, NULL);
  if (!baseline) return;
  baseline_apply(baseline, report, false);
  baseline_free(baseline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct report *report = report_new(size % 3);
  add_records(report, data, size);
  if (report->kind != REPORT_HEAP) {
    add_known_leak(report);
    apply_text(report, data, size);
  }

  g_autoptr(GString) out = g_string_new(NULL);
  const struct rendering rendering = {out, report, "/", false};
  for (const struct format *format = formats; format->name; format++) format->render(&rendering);
  g_assert(g_utf8_validate(out->str, (gssize)out->len, NULL));

  g_string_truncate(out, 0);
  render_valgrind_rules(&rendering);
  render_sanitizer_rules(&rendering);
  g_autoptr(GPtrArray) generated = rules_new();
  bool reads_back = rules_parse(generated, "generated", out->str, NULL);
  g_assert(reads_back);
  report_free(report);
  return 0;
}
