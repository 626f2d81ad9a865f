#include "collect/cycle.h"

#include "collect/audit.h"
#include "collect/census.h"
#include "collect/pacer.h"
#include "collect/pause.h"
#include "collect/read_probes.h"
#include "collect/room.h"
#include "collect/sampling.h"
#include "collect/site_table.h"
#include "graph/reclaimed.h"
#include "heap/heap.h"
#include "heap/probation.h"
#include "heap/site_blocks.h"
#include "mark/mark.h"
#include "os/limits.h"
#include "roots/list.h"

/* What one cycle leaves for the next, under collector_lock. */
static struct {
  size_t count;
  size_t in_use;
  size_t freed;
  size_t retained;
  size_t confirmation_bytes;
  struct sampling_history sampling;
  struct scope_history scopes;
  struct census_schedule censuses;
  size_t scanned_by_whole;
  struct queue_history queues;
  struct queue_history retention_queues;
} past;

static size_t count_freed_since_last_cycle(void) {
  size_t freed[CLASS_COUNT + 1];
  heap_count_freed(freed);
  size_t sum = 0;
  for (unsigned i = 0; i <= CLASS_COUNT; i++) sum += freed[i];
  return excess(sum, past.freed);
}

static enum scope choose_scope(const struct cycle *cycle) {
  /* A block that is kept although nothing visible leads to it may still point to a freed one. */
  if (cycle->holds_frees && cycle->action == SWEEP_KEEP_ALL) return SCOPE_FREED;
  return cycle->is_routine && !past.censuses.is_near ? past.scopes.next : SCOPE_WHOLE;
}

static void plan(struct cycle *cycle, const struct pause *pause) {
  cycle->first_in_use = budget_in_use();
  cycle->earlier_scanned = past.scanned_by_whole;
  cycle->headroom = room_get_headroom();
  cycle->thread_count = pause->world.count + 1;
  cycle->scope = choose_scope(cycle);
  mark_decode_pointers(cycle->action != SWEEP_WATCH);
  cycle->plan = (struct sweep_plan){
      .action = cycle->action,
      .is_sampled = sampling_is_allowed(&past.sampling, count_freed_since_last_cycle()) &&
                    cycle->action == SWEEP_RECLAIM,
      .round = past.count++,
      .is_whole = cycle->scope == SCOPE_WHOLE};
}

static void record_changed_block(struct span *span, size_t index, void *context) {
  struct findings *findings = context;
  site_id site = site_blocks_get_site((struct block){span, index});
  if (site_table && !site_status_is_open(site_table_get_record(site)->status)) {
    site_table_veto(site, SITE_WRITTEN);
    findings->changed_site = site;
    findings->changed_leaked_block = span_block(span, index).start;
  } else {
    findings->changed_block = span_block(span, index).start;
  }
}

static struct census_limits get_census_limits(const struct cycle *cycle, size_t open_bytes) {
  size_t pending = open_bytes + past.censuses.indirect_bytes;
  /* A request that no amount of reclaiming would satisfy is no reason to hurry. */
  bool is_exhausted = cycle->failed_request && cycle->failed_request <= pending;
  return census_schedule_get_limits(pending, is_exhausted ? 0 : cycle->headroom);
}

static void retain_unconfirmed(const struct cycle *cycle, struct root_set roots, unsigned markers,
                               struct findings *findings) {
  enum reclaimed_sites sites = cycle->action != SWEEP_RECLAIM ? SITES_NONE
                               : cycle->is_explicit           ? SITES_NOT_VETOED
                                                              : SITES_CONFIRMED;
  if (sites == SITES_NOT_VETOED) retention_verify();
  findings->retention = retention_survey(sites);
  struct census_limits limits = get_census_limits(cycle, findings->retention.open);
  if (sites == SITES_CONFIRMED && cycle->scope == SCOPE_WHOLE &&
      census_schedule_is_due(&past.censuses, limits)) {
    retention_verify();
    findings->census = census_run(roots, cycle->thread_count, limits);
    findings->retention = retention_survey(sites);
  }
  findings->retention_queues = past.retention_queues;
  struct retention_outcome outcome = retention_mark(
      findings->retention, markers, &findings->retention_queues, cycle->scope != SCOPE_WHOLE);
  findings->retention_scanned = outcome.scanned;
  findings->indirect_bytes = outcome.indirect_bytes;
}

/* All that reads the program's memory, in this process or its twin. */
static struct findings examine(struct root_set roots, unsigned markers, void *context) {
  const struct cycle *cycle = context;
  scope_presume(&past.scopes, cycle->scope);
  /* An audit follows ambiguous references at once, as a leak check does. */
  if (cycle->action != SWEEP_WATCH) mark_defer_ambiguous_references();
  struct findings findings = {.scanned = mark_from(roots.roots, roots.count, markers)};
  findings.queues = past.queues;
  findings.scanned += mark_ambiguous_references(&findings.queues, cycle->scope != SCOPE_WHOLE);
  if (cycle->action == SWEEP_WATCH)
    audit_examine(findings.scanned);
  else if (!cycle->ignores_doubt)
    probation_each_changed(record_changed_block, &findings);
  if (cycle->tracks_sites) retain_unconfirmed(cycle, roots, markers, &findings);
  sweep_prepare(&cycle->plan);
  return findings;
}

/* Learns from the cycle, and gives how far the heap may grow before the next. */
static size_t learn(const struct cycle *cycle, size_t grown_meanwhile) {
  const struct sweep_totals *totals = &cycle->totals;
  const struct findings *findings = &cycle->findings;
  size_t freed = count_freed_since_last_cycle();
  past.freed += freed;
  freed += totals->released;
  size_t newly_retained = excess(cycle->retained_bytes, past.retained);
  size_t newly_dead = totals->newly_dead + newly_retained;
  sampling_record_cycle(&past.sampling, newly_dead, freed);

  struct scope_outcome outcome = {excess(cycle->live_bytes, totals->reached_held + grown_meanwhile),
                                  newly_dead, totals->released, past.queues.is_truncated};
  scope_learn(&past.scopes, cycle->scope, outcome);
  if (cycle->scope != SCOPE_UNSETTLED) past.scanned_by_whole = findings->scanned;
  past.censuses.indirect_bytes = findings->indirect_bytes;
  struct census_limits limits = get_census_limits(cycle, findings->retention.open);
  census_schedule_record_cycle(&past.censuses, limits, findings->census, newly_retained);
  if (findings->census.confirmed_count) past.confirmation_bytes = limits.allowance;
  struct cycle_figures figures = {.confirmation_bytes = past.confirmation_bytes,
                                  .scanned = past.scanned_by_whole,
                                  .floating = grown_meanwhile +
                                              excess(findings->scanned, past.scanned_by_whole),
                                  .newly_dead = newly_dead,
                                  .on_probation = totals->on_probation,
                                  .released = totals->released,
                                  .grown = excess(cycle->first_in_use, past.in_use),
                                  .freed = freed,
                                  .newly_retained = newly_retained,
                                  .undecided = limits.pending_bytes,
                                  .retention_scanned = findings->retention_scanned,
                                  .census_step = census_schedule_get_step(&past.censuses, limits)};
  past.in_use = budget_in_use();
  past.retained = cycle->retained_bytes;
  return pacer_growth_after(&figures);
}

static void conclude(struct cycle *cycle) {
  /* A hidden pointer has come to light since the plan was made. */
  if (cycle->findings.changed_block || cycle->action != cycle->plan.action) {
    cycle->plan.action = SWEEP_KEEP_ALL;
    cycle->plan.keeps_held = true;
  }
  past.queues = cycle->findings.queues;
  past.retention_queues = cycle->findings.retention_queues;
  size_t grown_meanwhile = excess(budget_in_use(), cycle->first_in_use);
  cycle->plan.before_reclaiming = reclaimed_count_block;
  sweep_finish(&cycle->plan, &cycle->totals);
  if (cycle->action == SWEEP_WATCH) audit_finish_collection();
  reclaimed_count_classes(&cycle->totals);
  const struct retention_totals *retention = &cycle->findings.retention;
  cycle->retained_bytes = retention->open + retention->vetoed + cycle->findings.indirect_bytes;
  cycle->live_bytes = excess(cycle->totals.reached, cycle->retained_bytes);
  sweep_retain(room_allow_growth(learn(cycle, grown_meanwhile)));
}

static void run_paused(const struct pause *pause, void *context) {
  struct cycle *cycle = context;
  bool was_pending = cycle->is_pending;
  cycle->is_pending = false;
  if (!was_pending || !snapshot_apply(&cycle->findings)) {
    if (!cycle->ignores_doubt || pause->roots.is_unusable) cycle->doubt = pause->roots.doubt;
    if (cycle->tracks_sites && !site_table_prepare()) cycle->doubt = root_list_no_memory;
    if (cycle->doubt) return;
    plan(cycle, pause);
    cycle->is_pending =
        cycle->wants_snapshot && !was_pending && snapshot_begin(pause->roots, examine, cycle);
    if (cycle->is_pending) return;
    struct root_set roots =
        cycle->action == SWEEP_WATCH ? audit_prepare_marking(pause) : pause->roots;
    cycle->findings = examine(roots, allowed_cpu_count(), cycle);
  }
  conclude(cycle);
  read_probes_arm();
}

const char *cycle_run(struct cycle *cycle) {
  return pause_world(run_paused, cycle, cycle->action != SWEEP_WATCH);
}
