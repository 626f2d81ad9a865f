/* gleaner audit. */
#include "cli/checked_run.h"
#include "cli/report_request.h"

static int audit(struct invocation *invocation) {
  return checked_run(invocation, report_new(REPORT_AUDIT));
}

static const struct own_option own_options[] = {CHECKED_RUN_OPTIONS, REPORT_OPTIONS, {0}};

const struct subcommand audit_subcommand = {
    .name = "audit",
    .usage = "[OPTIONS] -- COMMAND [ARGUMENT...]",
    .summary = "Run COMMAND without reclaiming, and report whether it hides pointers from the "
               "collector.",
    .own_options = own_options,
    .main = audit,
};
