#include "runtime/verdict.h"

#include <pthread.h>

#include "collect/audit.h"
#include "collect/audit_roots.h"
#include "collect/collector.h"
#include "collect/leak_check.h"
#include "collect/pause.h"
#include "graph/batch.h"
#include "graph/stream.h"
#include "os/notice.h"
#include "runtime/own_report.h"
#include "runtime/start.h"

static uint32_t first_generation;

void verdict_excuse_inherited(void) { first_generation = stream_generation(); }

enum verdict verdict_unchecked(const char *reason) {
  if (stream_has_directory())
    stream_send(RECORD_UNCHECKED, NULL, 0, reason);
  else
    notice("this process was not checked: %s", reason);
  return VERDICT_FAILED;
}

static void print_batch(void *unused) {
  (void)unused;
  own_report_print(batch_records());
}

static void deliver(bool is_worth_printing) {
  if (stream_has_directory())
    stream_send_records(batch_records());
  else if (is_worth_printing && pause_run_aside(print_batch, NULL))
    notice("there are findings, but they cannot be printed");
}

static void check_aside(void *check) { leak_check_run(check); }

static struct leak_check new_check(struct stopped_thread self, enum shown_kinds show) {
  struct leak_check check = {.show = show,
                             .ignores_doubt = runtime_options.reclaim == RECLAIM_FORCE,
                             .self = self,
                             .first_generation = first_generation};
  check.self.thread_pointer = pthread_self();
  return check;
}

const char *verdict_fill_batch(struct stopped_thread self, enum shown_kinds show) {
  struct leak_check check = new_check(self, show);
  leak_check_run(&check);
  return check.failure;
}

const char *verdict_fill_batch_with_graph(struct stopped_thread self) {
  /* Listing the blocks would count as the program's reads of the unreachable ones. */
  if (runtime_options.mode == MODE_AUDIT) return "it runs in mode=audit";
  struct leak_check check = new_check(self, SHOW_LOST);
  check.wants_graph = true;
  check.is_collecting = runtime_options.mode == MODE_COLLECT;
  leak_check_run(&check);
  return check.failure;
}

enum verdict verdict_on_leaks(struct stopped_thread self, bool is_last) {
  struct leak_check check = new_check(self, runtime_options.show);
  check.wants_graph = is_last && runtime_options.ends_with_graph && stream_has_directory();
  check.graph_sink = stream_send_records;
  lock_acquire(&collector_lock);
  const char *failure = pause_run_aside(check_aside, &check);
  if (!failure) failure = check.failure;
  if (!failure) deliver(check.lost.blocks || check.show != SHOW_LOST);
  lock_release(&collector_lock);
  /* A later check can make up for this one. */
  if (failure && !is_last) notice("leaks cannot be checked now: %s", failure);
  if (failure) return is_last ? verdict_unchecked(failure) : VERDICT_FAILED;
  return check.lost.blocks ? VERDICT_FINDINGS : VERDICT_CLEAN;
}

enum verdict verdict_on_audit(struct stopped_thread self) {
  self.thread_pointer = pthread_self();
  audit_roots_set_exiting_thread(&self);
  /* It finds the blocks that were read or changed since the one before. */
  bool has_collected = collector_collect();
  audit_roots_set_exiting_thread(NULL);
  lock_acquire(&collector_lock);
  const char *failure = has_collected || audit_has_findings() ? NULL : collector_last_failure();
  if (!audit_collections() && !failure) failure = "it never let a collection run";
  const char *read_failure = audit_get_read_failure();
  audit_fill_batch();
  /* Without the command, the printed report must not call the audit clean. */
  if (read_failure) batch_add_with_string(RECORD_UNCHECKED, "", 0, read_failure);
  if (!failure) deliver(audit_has_findings() || audit_has_unreachable_blocks());
  lock_release(&collector_lock);
  if (failure) return verdict_unchecked(failure);
  enum verdict verdict = read_failure ? verdict_unchecked(read_failure) : VERDICT_CLEAN;
  return audit_has_findings() ? VERDICT_FINDINGS : verdict;
}
