#include "runtime/answers.h"

#include "collect/collector.h"
#include "collect/site_report.h"
#include "graph/batch.h"
#include "graph/reclaimed.h"
#include "os/task.h"
#include "runtime/verdict.h"
#include "runtime/watch.h"
#include "sites/site_ids.h"

enum { REASON_BYTES = 256 };

/* Gives NULL, or why there is no answer, worded to follow "NAME was not checked: ". */
typedef const char *answerer(uint8_t argument, struct stopped_thread self);

static void add_retention_records(const struct gleaner_stats *stats) {
  struct record_retention totals = {stats->retained_bytes, stats->confirmed_sites,
                                    stats->vetoed_sites};
  batch_add(RECORD_RETENTION, &totals, sizeof totals);
  struct retained_site site = {0};
  for (size_t i = 0; i < MAX_REPORTED_SITE_COUNT && site_report_find_next(&site); i++) {
    struct record_retained_site record = {{site.bytes, site.blocks}};
    batch_add_stack(site_ids_get_site(site.id));
    batch_add_with_string(RECORD_RETAINED_SITE, &record, sizeof record, site.reason);
  }
}

static const char *answer_status(uint8_t argument, struct stopped_thread self) {
  (void)argument, (void)self;
  struct gleaner_stats stats = collector_stats_while_locked();
  struct {
    struct record_status fixed;
    char tail[REASON_BYTES];
  } record = {.fixed = {.collections = stats.collections,
                        .abandoned_collections = stats.abandoned_collections,
                        .reclaimed = {stats.reclaimed_bytes, stats.reclaimed_blocks},
                        .live_bytes = stats.live_bytes,
                        .probation_bytes = stats.probation_bytes,
                        .allocated_bytes = stats.allocated_bytes,
                        .max_pause_ns = stats.max_pause_ns,
                        .total_pause_ns = stats.total_pause_ns,
                        .has_stacks = runtime_keeps_notes(),
                        .holds_frees = runtime_options.holds_frees}};
  const char *why_not = watch_obstacle() ? watch_obstacle() : stats.why_not_reclaiming;
  struct text reason = text_over(record.tail, sizeof record.tail);
  if (why_not) text_format(&reason, "%s", why_not);
  batch_add(RECORD_STATUS, &record, sizeof record);
  add_retention_records(&stats);
  return NULL;
}

static const char *answer_leaks(uint8_t show, struct stopped_thread self) {
  if (runtime_options.mode == MODE_AUDIT) return "it runs in mode=audit";
  if (watch_obstacle()) return watch_obstacle();
  const char *failure = verdict_fill_batch(self, show);
  if (failure) return failure;
  return reclaimed_add_records() && !range_is_empty(batch_records())
             ? NULL
             : "there was no memory to count what was reclaimed";
}

static const char *answer_heap(uint8_t argument, struct stopped_thread self) {
  (void)argument;
  return watch_obstacle() ? watch_obstacle() : verdict_fill_batch_with_graph(self);
}

static answerer *const answerers[] = {
    [INQUIRY_STATUS] = answer_status,
    [INQUIRY_LEAKS] = answer_leaks,
    [INQUIRY_HEAP] = answer_heap,
};

static void prepare(void *unused) {
  (void)unused;
  watch_prepare_for_check();
}

void answers_fill_batch(struct inquiry inquiry, struct stopped_thread self) {
  /* The part that opens a file is done apart, since the other threads may count on the number of
   * their next descriptor. The rest is about this thread. */
  if (!watch_is_on()) task_run_with_private_files(prepare, NULL);
  watch_prepare_for_check();
  batch_clear();
  const char *failure = inquiry.kind < COUNT_OF(answerers)
                            ? answerers[inquiry.kind](inquiry.argument, self)
                            : "its libgleaner is too old for this question";
  if (!failure) return;
  batch_clear();
  batch_add(RECORD_UNCHECKED, failure, strlen(failure) + 1);
}
