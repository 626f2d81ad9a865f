#include "cli/checked_process.h"

#include "cli/fail.h"
#include "cli/inquirer.h"
#include "cli/report_request.h"
#include "report/gather.h"

int checked_process(const struct invocation *invocation, struct report *report) {
  if (*invocation->command) fail(EXIT_GLEANER_FAILED, "give either --pid or a command, not both");
  request_for_running_process();
  request_settle();
  bool is_heap = report->kind == REPORT_HEAP;
  struct image *image = is_heap ? inquirer_ask(INQUIRY_HEAP, 0)
                                : inquirer_ask(INQUIRY_LEAKS, (uint8_t)invocation->options.show);
  if (is_heap ? !image->has_graph : !image->checked)
    fail(EXIT_GLEANER_FAILED, "process %d gave no check", inquirer_pid());
  modules_belong_to(inquirer_pid());
  report->command = image_command(image);
  report->processes_checked = 1;
  report->counts_reclaimed = !is_heap && image->start.mode == RECORD_MODE_COLLECT;
  g_autoptr(GPtrArray) images = g_ptr_array_new();
  g_ptr_array_add(images, image);
  gather_findings(report, images);
  return request_fulfil(report, image->start.moment.pid);
}
