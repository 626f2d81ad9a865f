/* The hidden subcommand that a process without a supervisor runs on its own records, to have them
 * named and printed (graph/records.h). */
#include <unistd.h>

#include "cli/fail.h"
#include "cli/report_request.h"
#include "cli/subcommand.h"
#include "report/census.h"
#include "report/gather.h"

static struct image *read_standard_input(void) {
  GError *error = NULL;
  struct image *image = image_map(STDIN_FILENO, &error);
  if (!image)
    fail(EXIT_GLEANER_FAILED, "cannot report on standard input: %s",
         error ? error->message : "it holds no records");
  return image;
}

/* The process has applied `show` already, and the stream tells how. */
static void list_kinds_present(struct report *report, const struct image *image) {
  struct stream stream = stream_over(image->bytes);
  for (struct record record; stream_next(&stream, &record);) {
    if (record.type != RECORD_KEPT) continue;
    report->lists_kind[FINDING_POSSIBLY_LOST] = true;
    report->lists_kind[FINDING_POSSIBLY_LOST + record.kept->kind] = true;
  }
}

static int report_records(struct invocation *invocation) {
  (void)invocation;
  request_settle();
  struct image *image = read_standard_input();
  struct report *report =
      report_new(image->start.mode == RECORD_MODE_AUDIT ? REPORT_AUDIT : REPORT_LEAKS);
  report->command = image_command(image);
  list_kinds_present(report, image);
  g_autoptr(GPtrArray) images = g_ptr_array_new();
  g_ptr_array_add(images, image);
  g_autoptr(GPtrArray) selection = census_take(report, images, &(struct census_rules){0});
  gather_findings(report, selection);
  return request_fulfil(report, image->start.moment.pid);
}

static const struct own_option own_options[] = {REPORT_OPTIONS, BASELINE_OPTIONS, {0}};

const struct subcommand report_records_subcommand = {
    .name = RECORDS_SUBCOMMAND,
    .usage = "[OPTIONS] < RECORDS",
    .summary = "Report on the records of one process. The library runs this itself.",
    .own_options = own_options,
    .starts_no_program = true,
    .main = report_records,
};
