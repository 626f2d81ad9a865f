#include "cli/report_request.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/fail.h"
#include "report/baseline.h"
#include "report/destination.h"
#include "report/formats.h"
#include "report/heap/growth.h"
#include "report/rules.h"
#include "report/suppress.h"

enum { MAX_OUTPUTS = 32 };

typedef void renderer(const struct rendering *rendering);

struct output {
  renderer *render;
  const char *path; /* as report/destination.h takes it */
};

static struct {
  struct output outputs[MAX_OUTPUTS];
  size_t output_count;
  bool generates_rules;
  struct output generated_rules;
  GPtrArray *rules;
  GPtrArray *rule_files;
  struct baseline *baseline;
  struct earlier_heap *earlier_heap;
  const char *baseline_file;
  bool growth_fails;
  bool is_for_running_process;
  char *directory;
} request = {.generated_rules.render = render_valgrind_rules};

__attribute__((noreturn)) static void fail_with(const GError *error) {
  fail(EXIT_GLEANER_FAILED, "%s", error->message);
}

static struct output *new_output(void) {
  if (request.output_count == MAX_OUTPUTS)
    fail(EXIT_GLEANER_FAILED, "more than %d reports were asked for", MAX_OUTPUTS);
  return &request.outputs[request.output_count++];
}

/* Formats and files pair off in the order given, whichever of a pair comes first. */
void request_format(const char *name) {
  const struct format *format = format_named(name);
  if (!format) {
    const char *names = formats[0].name;
    for (format = formats + 1; format->name; format++)
      names = g_strdup_printf("%s, %s", names, format->name);
    fail(EXIT_GLEANER_FAILED, "unknown format '%s'; the formats are %s", name, names);
  }
  size_t i = 0;
  while (i < request.output_count && request.outputs[i].render) i++;
  (i < request.output_count ? &request.outputs[i] : new_output())->render = format->render;
}

void request_output(const char *path) {
  if (!*path) fail(EXIT_GLEANER_FAILED, "option '--output' needs a value");
  size_t i = 0;
  while (i < request.output_count && request.outputs[i].path) i++;
  (i < request.output_count ? &request.outputs[i] : new_output())->path = path;
}

void request_suppressions(const char *path) {
  if (!request.rules) request.rules = rules_new();
  if (!request.rule_files) request.rule_files = g_ptr_array_new();
  GError *error = NULL;
  if (!rules_load(request.rules, path, &error)) fail_with(error);
  g_ptr_array_add(request.rule_files, (void *)path);
}

void request_generated_suppressions(const char *path) {
  /* Those who come from Valgrind write =all, =yes or =no, and mean no file. */
  request.generates_rules = g_strcmp0(path, "no") != 0;
  bool is_file = path && *path && strcmp(path, "all") != 0 && strcmp(path, "yes") != 0;
  request.generated_rules.path = is_file ? path : NULL;
}

void request_suppression_syntax(const char *name) {
  if (!g_ascii_strcasecmp(name, "valgrind"))
    request.generated_rules.render = render_valgrind_rules;
  else if (!g_ascii_strcasecmp(name, "lsan"))
    request.generated_rules.render = render_sanitizer_rules;
  else
    fail(EXIT_GLEANER_FAILED, "unknown suppression syntax '%s'; expected valgrind or lsan", name);
}

static bool has_baseline(void) { return request.baseline || request.earlier_heap; }

static void note_baseline_file(const char *path) {
  if (has_baseline()) fail(EXIT_GLEANER_FAILED, "option '--baseline' can be given only once");
  request.baseline_file = path;
}

void request_earlier_heap(const char *path) {
  note_baseline_file(path);
  GError *error = NULL;
  request.earlier_heap = earlier_heap_load(path, &error);
  if (!request.earlier_heap) fail_with(error);
}

void request_baseline(const char *path) {
  note_baseline_file(path);
  GError *error = NULL;
  request.baseline = baseline_load(path, &error);
  if (!request.baseline) fail_with(error);
}

void request_growth_fails(const char *unused) {
  (void)unused;
  request.growth_fails = true;
}

void request_for_running_process(void) { request.is_for_running_process = true; }

static bool same_destination(const char *a, const char *b) {
  if (!a || !b) return a == b;
  g_autofree char *first = g_canonicalize_filename(a, NULL);
  g_autofree char *second = g_canonicalize_filename(b, NULL);
  return !strcmp(first, second);
}

static void check_output(size_t index) {
  const char *path = request.outputs[index].path;
  for (size_t i = 0; i < index; i++)
    if (same_destination(request.outputs[i].path, path))
      fail(EXIT_GLEANER_FAILED, "two reports would go to %s; give each --format its own --output",
           !path               ? "standard error"
           : strcmp(path, "-") ? path
                               : "standard output");
  for (guint i = 0; path && request.rule_files && i < request.rule_files->len; i++)
    if (same_destination(request.rule_files->pdata[i], path))
      fail(EXIT_GLEANER_FAILED, "writing %s would lose the suppressions in it", path);
  if (path && same_destination(request.baseline_file, path) &&
      request.outputs[index].render != render_json)
    fail(EXIT_GLEANER_FAILED, "writing %s would lose the baseline in it", path);
  GError *error = NULL;
  if (!destination_check(path, &error)) fail_with(error);
}

void request_settle(void) {
  if (request.growth_fails && !has_baseline())
    fail(EXIT_GLEANER_FAILED, "option '--fail-on-growth' needs '--baseline'");
  if (!request.output_count) new_output()->render = render_text;
  bool uses_standard_error = false;
  for (size_t i = 0; i < request.output_count; i++) {
    struct output *output = &request.outputs[i];
    if (!output->render) output->render = format_for_file(output->path)->render;
    if (!output->path && request.is_for_running_process) output->path = "-";
    uses_standard_error |=
        !output->path || (output->render == render_text && !strcmp(output->path, "-"));
    check_output(i);
  }
  if (request.generates_rules) {
    *new_output() = request.generated_rules;
    if (request.generated_rules.path) check_output(request.output_count - 1);
  }
  /* A log should say why its step failed, wherever the reports went. */
  if (!uses_standard_error) new_output()->render = render_summary;
  request.directory = g_get_current_dir();
}

static bool write_output(const struct output *output, const struct report *report, uint64_t pid) {
  g_autoptr(GString) path = g_string_new(output->path);
  g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, pid);
  g_string_replace(path, "%p", number, 0);
  const char *destination = output->path ? path->str : NULL;
  g_autoptr(GString) text = g_string_new(NULL);
  output->render(
      &(struct rendering){text, report, request.directory, destination_wants_colour(destination)});
  g_autoptr(GError) error = NULL;
  if (destination_write(destination, text, &error)) return true;
  fprintf(stderr, "gleaner: %s\n", error->message);
  /* With standard error closed or gone there is nobody to tell, and the verdict still stands. */
  return !destination;
}

int request_fulfil(struct report *report, uint64_t pid) {
  if (request.rules) suppress_findings(report, request.rules);
  if (request.baseline && request.is_for_running_process)
    baseline_subtract(request.baseline, report);
  else if (request.baseline)
    baseline_apply(request.baseline, report, request.growth_fails);
  if (request.earlier_heap) growth_apply(request.earlier_heap, report, request.growth_fails);
  /* One closed pipe or full quota must not cost the other reports or the verdict. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  bool written = true;
  for (size_t i = 0; i < request.output_count; i++)
    written &= write_output(&request.outputs[i], report, pid);

  if (report->command_status) return report->command_status;
  if (!written) return EXIT_GLEANER_FAILED;
  if (tally_failures(report->findings).findings) return EXIT_FINDING;
  return report_is_complete(report) ? 0 : EXIT_GLEANER_FAILED;
}
