#include "collect/collector.h"

#include "collect/cycle.h"
#include "collect/pacer.h"
#include "collect/pause.h"
#include "collect/read_probes.h"
#include "collect/room.h"
#include "collect/site_report.h"
#include "collect/site_table.h"
#include "graph/reclaimed.h"
#include "heap/central.h"
#include "heap/heap.h"
#include "heap/site_blocks.h"
#include "os/clock.h"
#include "os/notice.h"
#include "os/process.h"
#include "os/stack.h"
#include "os/twin.h"

enum { MOST_REASONS = 32 };

/* A smaller heap is marked in about the time that copying the process would take. */
#define SNAPSHOT_FROM (16 * MIB)

/* While a twin marks, the heap grows by steps, and at each the collector looks for its answer. */
#define PENDING_STEP MIB

static const char hides_pointers[] = "the program hides pointers from the collector";

/* All under collector_lock. */
static bool ignores_doubt;
static bool tracks_sites;
static bool is_verbose;
static bool audits;
static bool holds_frees;
static bool pauses_briefly;
static bool has_surveyed;
static unsigned disabled;
static const char *never_reclaims; /* NULL, or why. */
static const char *last_failure;
static struct gleaner_stats stats;
static struct cycle cycle;
static bool is_cycle_outdated; /* A site was vetoed after its twin was made. */

void collector_start(const struct options *options) {
  process_note_identity();
  ignores_doubt = options->reclaim == RECLAIM_FORCE;
  if (options->reclaim == RECLAIM_NO) never_reclaims = "reclaim=no is set";
  tracks_sites = options->reclaim == RECLAIM_YES && options->mode == MODE_COLLECT;
  is_verbose = options->verbose;
  holds_frees = options->holds_frees;
  pauses_briefly = options->pauses_briefly && options->mode == MODE_COLLECT;
  audits = options->mode == MODE_AUDIT;
  if (options->mode != MODE_COLLECT) never_reclaims = "only mode=collect reclaims";
  heap_budget.limit = heap_budget.ceiling = ROOM_UNASKED_BYTES;
}

static bool has_nothing_to_gain(void) { return never_reclaims && !holds_frees; }

static void say_once(const char *reason) {
  static const char *said[MOST_REASONS];
  size_t at = 0;
  while (at < MOST_REASONS && said[at] && said[at] != reason) at++;
  if (at == MOST_REASONS || said[at]) return;
  said[at] = reason;
  notice("not reclaiming for now: %s", reason);
}

static void stop_for_good(const char *deed, uintptr_t block) {
  central_rescue_swept();
  if (never_reclaims || ignores_doubt) return;
  never_reclaims = hides_pointers;
  if (has_nothing_to_gain()) room_allow_anything();
  notice("no longer reclaiming: the program %s a block (%p) that no visible pointer led to; "
         "`gleaner audit` shows where it was allocated",
         deed, (void *)block);
}

static void report_vetoed_leak(const char *operation, uintptr_t block, site_id site) {
  central_rescue_swept();
  char storage[NOTICE_BYTES / 2];
  struct text stack = text_over(storage, sizeof storage);
  site_report_format_stack(&stack, site);
  notice("no longer reclaiming from one site: the program %s a block (%p) that no visible pointer "
         "led to, allocated at %s",
         operation, (void *)block, storage);
}

static void record_pause(uint64_t pause_ns) {
  stats.max_pause_ns = max_size(stats.max_pause_ns, pause_ns);
  stats.total_pause_ns += pause_ns;
}

static void record_collection(void) {
  stats.collections++;
  stats.reclaimed_bytes += cycle.totals.reclaimed;
  stats.reclaimed_blocks += cycle.totals.reclaimed_blocks;
  stats.live_bytes = cycle.live_bytes;
  stats.retained_bytes = cycle.retained_bytes;
  stats.probation_bytes = cycle.totals.on_probation;
}

static void log_collection(uint64_t pause_ns) {
  char storage[NOTICE_BYTES];
  struct text decisions = text_over(storage, sizeof storage);
  site_report_format_decisions(&decisions);
  notice("collection %lu: %s, %lu us, live %zu KiB, retained %zu KiB, on probation %zu KiB, "
         "reclaimed %zu KiB%s%s",
         stats.collections, cycle.scope == SCOPE_WHOLE ? "full" : "partial", pause_ns / 1000,
         cycle.live_bytes / KIB, cycle.retained_bytes / KIB, cycle.totals.on_probation / KIB,
         cycle.totals.reclaimed / KIB, cycle.findings.census.has_run ? "; census" : "", storage);
}

static void survey(void *unused) {
  (void)unused;
  room_survey();
  has_surveyed = true;
}

static void pause_aside(void *unused) {
  survey(unused);
  cycle.action = never_reclaims ? SWEEP_KEEP_ALL : SWEEP_RECLAIM;
  if (audits) cycle.action = SWEEP_WATCH;
  cycle.wants_snapshot &= room_fits_copy();
  uint64_t start = clock_now_ns();
  last_failure = cycle_run(&cycle);
  uint64_t pause_ns = clock_now_ns() - start;
  record_pause(pause_ns);
  if (!last_failure) last_failure = cycle.doubt;
  if (last_failure && is_verbose) notice("collection abandoned: %s", last_failure);
  if (last_failure || cycle.is_pending) return;
  record_collection();
  if (is_verbose) log_collection(pause_ns);
  if (cycle.findings.changed_leaked_block)
    report_vetoed_leak("changed", cycle.findings.changed_leaked_block, cycle.findings.changed_site);
  if (cycle.findings.changed_block) stop_for_good("changed", cycle.findings.changed_block);
}

static void put_off(void) {
  if (has_nothing_to_gain())
    room_allow_anything();
  else
    room_allow_growth(pacer_growth_after_failure(budget_in_use()));
}

static void drop_pending_cycle(void) {
  if (cycle.is_pending) twin_dismiss();
  cycle.is_pending = false;
}

/* Begins `cycle`, or finishes it if it is pending. */
static bool pause_for_cycle(void) {
  if (disabled) {
    put_off();
    return false;
  }
  stack_wipe_and_give(NULL);
  const char *refusal = pause_run_aside(pause_aside, NULL);
  /* Its parent will collect in a moment. */
  if (refusal == pause_in_vfork_child) return false;
  if (refusal) last_failure = refusal;
  if (last_failure || has_nothing_to_gain()) put_off();
  if (!last_failure) {
    if (cycle.is_pending) room_allow_growth(PENDING_STEP);
    return true;
  }
  stats.abandoned_collections++;
  if (!has_nothing_to_gain()) say_once(last_failure);
  return false;
}

/* The fields of struct cycle that differ from one cycle to the next. It is passed on the program's
 * stack, which may be nearly full. */
struct cycle_request {
  bool is_explicit;
  bool is_routine;
  bool wants_snapshot;
  size_t failed_request;
};

static bool begin_cycle(struct cycle_request request) {
  drop_pending_cycle();
  is_cycle_outdated = false;
  memset(&cycle, 0, sizeof cycle);
  cycle.is_explicit = request.is_explicit;
  cycle.is_routine = request.is_routine;
  cycle.wants_snapshot = request.wants_snapshot;
  cycle.failed_request = request.failed_request;
  cycle.ignores_doubt = ignores_doubt;
  cycle.holds_frees = holds_frees;
  cycle.tracks_sites = tracks_sites;
  return pause_for_cycle();
}

static void attend_to_pending_cycle(uint64_t timeout_ns) {
  if (is_cycle_outdated) {
    begin_cycle((struct cycle_request){.is_routine = cycle.is_routine, .wants_snapshot = true});
    return;
  }
  uint64_t start = clock_now_ns();
  bool has_ended = twin_await(room_fits_copy() ? timeout_ns : UINT64_MAX);
  record_pause(clock_now_ns() - start);
  if (has_ended)
    pause_for_cycle();
  else
    room_allow_growth(PENDING_STEP);
}

/* A child of vfork shares `cycle`, but the twin is not its child. */
static bool has_own_pending_cycle(void) { return cycle.is_pending && process_owns_its_memory(); }

static void collect_routinely(size_t request) {
  if (has_own_pending_cycle())
    attend_to_pending_cycle(pacer_get_twin_timeout_ns(cycle.first_in_use, cycle.earlier_scanned,
                                                      budget_in_use(),
                                                      max_size(request, PENDING_STEP)));
  else if (!cycle.is_pending)
    begin_cycle((struct cycle_request){
        .is_routine = true, .wants_snapshot = pauses_briefly && budget_in_use() >= SNAPSHOT_FROM});
}

void collector_on_budget_spent(size_t request) {
  lock_acquire(&collector_lock);
  if (!has_surveyed && !pause_run_aside(survey, NULL))
    room_allow_growth(excess(PACER_FIRST_LIMIT, budget_in_use()));
  if (has_nothing_to_gain()) room_allow_anything();
  /* Another thread may have collected meanwhile. */
  if (budget_is_spent(request)) collect_routinely(request);
  lock_release(&collector_lock);
}

void collector_on_interval(void) {
  lock_acquire(&collector_lock);
  if (has_own_pending_cycle()) attend_to_pending_cycle(UINT64_MAX);
  if (!cycle.is_pending) begin_cycle((struct cycle_request){.wants_snapshot = pauses_briefly});
  lock_release(&collector_lock);
}

static bool collect_at_once(struct cycle_request request) {
  lock_acquire(&collector_lock);
  bool has_run = (!cycle.is_pending || has_own_pending_cycle()) && begin_cycle(request);
  lock_release(&collector_lock);
  return has_run;
}

bool collector_collect(void) {
  return collect_at_once((struct cycle_request){.is_explicit = true});
}

void collector_on_no_memory(size_t request) {
  collect_at_once((struct cycle_request){.failed_request = max_size(request, 1)});
}

void collector_leave_nothing_behind(void) {
  /* A handler may have interrupted the holder of the lock. */
  if (!pauses_briefly || !lock_try(&collector_lock)) return;
  if (process_owns_its_memory()) {
    drop_pending_cycle();
    twin_remove();
  }
  lock_release(&collector_lock);
}

void collector_disable(void) {
  lock_acquire(&collector_lock);
  disabled++;
  lock_release(&collector_lock);
}

void collector_enable(void) {
  lock_acquire(&collector_lock);
  if (disabled) disabled--;
  lock_release(&collector_lock);
}

void collector_on_hidden_pointer(enum site_status use, struct block block) {
  const char *operation = use == SITE_FREED ? "freed" : "reallocated";
  site_id site = site_blocks_get_site(block);
  uintptr_t address = block_range(block).start;
  bool is_retained = state_load(block_state(block)) == BLOCK_RETAINED;
  /* A program may free millions of such blocks. */
  if (is_retained && site_table_is_vetoed(site)) return;
  lock_acquire(&collector_lock);
  enum site_status status = site_table ? site_table_get_record(site)->status : SITE_UNDECIDED;
  if (is_retained || !site_status_is_open(status)) {
    is_cycle_outdated |= !site_status_is_veto(status);
    site_table_veto(site, use);
    if (status == SITE_CONFIRMED) report_vetoed_leak(operation, address, site);
  } else if (never_reclaims != hides_pointers && !ignores_doubt) {
    stop_for_good(operation, address);
  }
  lock_release(&collector_lock);
}

struct gleaner_stats collector_stats_while_locked(void) {
  struct gleaner_stats now = stats;
  site_report_count_sites(&now);
  now.allocated_bytes = heap_usage().owned;
  now.why_not_reclaiming = disabled ? "the program has called gleaner_disable" : last_failure;
  if (never_reclaims) now.why_not_reclaiming = never_reclaims;
  return now;
}

struct gleaner_stats collector_stats(void) {
  lock_acquire(&collector_lock);
  struct gleaner_stats now = collector_stats_while_locked();
  lock_release(&collector_lock);
  return now;
}

const char *collector_last_failure(void) { return last_failure; }

void collector_before_fork(void) {
  lock_acquire(&collector_lock);
  heap_lock();
}

void collector_after_fork(bool in_child) {
  if (in_child) {
    process_note_identity();
    stats = (struct gleaner_stats){0};
    reclaimed_forget();
    twin_disown();
    cycle.is_pending = false;
  }
  heap_unlock();
  lock_release(&collector_lock);
}
