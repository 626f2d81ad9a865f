#include "heap/sweep.h"

#include "heap/central.h"
#include "heap/probation.h"

enum { SAMPLE_ONE_IN = 32 };

/* A span has at most 4096 states, and so a lane could count to 256: one more than it holds. */
enum { STATES_PER_TALLY = 128 * LANE_COUNT };

/* What white blocks become. */
struct fates {
  uint8_t of_live;
  uint8_t of_probation;
  uint8_t of_held;
};

struct tally {
  size_t reached;
  size_t reached_held;
  size_t white_live;
  size_t white_probation;
  size_t white_held;
};

static void recolour(uint8_t *states, size_t count, struct fates fates, struct tally *tally) {
  lanes reached = {0};
  lanes reached_held = {0};
  lanes white_live = {0};
  lanes white_probation = {0};
  lanes white_held = {0};
  const int8_t from_live = (int8_t)(BLOCK_LIVE ^ fates.of_live);
  const int8_t from_probation = (int8_t)(BLOCK_PROBATION ^ fates.of_probation);
  const int8_t from_held = (int8_t)(BLOCK_HELD ^ fates.of_held);
  for (size_t at = 0; at < count; at += LANE_COUNT) {
    lanes state = lanes_load(states + at);
    lanes is_live = state == BLOCK_LIVE;
    lanes is_probation = state == BLOCK_PROBATION;
    lanes is_held = state == BLOCK_HELD;
    lanes is_revived = state == (int8_t)(BLOCK_PROBATION | STATE_REACHED);
    reached = lanes_count(reached, state < 0);
    reached_held = lanes_count(reached_held, state == (int8_t)(BLOCK_HELD | STATE_REACHED));
    white_live = lanes_count(white_live, is_live);
    white_probation = lanes_count(white_probation, is_probation);
    white_held = lanes_count(white_held, is_held);
    state ^= (is_live & from_live) | (is_probation & from_probation) | (is_held & from_held) |
             (is_revived & (BLOCK_PROBATION ^ BLOCK_LIVE));
    lanes_store(states + at, state & (int8_t)~STATE_COLOUR);
  }
  tally->reached += lanes_sum(reached);
  tally->reached_held += lanes_sum(reached_held);
  tally->white_live += lanes_sum(white_live);
  tally->white_probation += lanes_sum(white_probation);
  tally->white_held += lanes_sum(white_held);
}

/* Pages with a guard or a mapping of the program's own cannot serve another owner. */
static bool keeps_unfreed(const struct span *span, const struct sweep_plan *plan) {
  return plan->action == SWEEP_KEEP_ALL || span->is_irregular || span->is_guarded;
}

/* Spans are numbered as they are made, so the sample is even however they are laid out. */
static bool skips_probation(const struct span *span, const struct sweep_plan *plan) {
  return plan->is_sampled && (span->serial + plan->round) % SAMPLE_ONE_IN != 0;
}

static void prepare_span(struct span *span, void *plan) {
  span->is_watched =
      !keeps_unfreed(span, plan) && !skips_probation(span, plan) && probation_begin(span);
}

void sweep_prepare(const struct sweep_plan *plan) { spans_share_out(prepare_span, (void *)plan); }

static struct fates choose_fates(const struct span *span, const struct sweep_plan *plan) {
  struct fates fates = {BLOCK_LIVE, BLOCK_LIVE, plan->keeps_held ? BLOCK_HELD : BLOCK_FREE};
  if (keeps_unfreed(span, plan)) return fates;
  fates.of_probation = plan->action == SWEEP_RECLAIM ? BLOCK_SWEPT : BLOCK_PROBATION;
  if (skips_probation(span, plan)) fates.of_live = BLOCK_SWEPT;
  if (span->is_watched) fates.of_live = BLOCK_PROBATION;
  return fates;
}

static size_t count_with_fate(struct tally tally, struct fates fates, uint8_t fate) {
  return (fates.of_live == fate ? tally.white_live : 0) +
         (fates.of_probation == fate ? tally.white_probation : 0) +
         (fates.of_held == fate ? tally.white_held : 0);
}

static NOINLINE void visit_doomed(struct span *span, struct fates fates, block_visitor *visit) {
  if (fates.of_live == BLOCK_SWEPT) span_each_block(span, UINT8_MAX, BLOCK_LIVE, visit, NULL);
  if (fates.of_probation == BLOCK_SWEPT)
    span_each_block(span, UINT8_MAX, BLOCK_PROBATION, visit, NULL);
}

static void sweep_span(struct span *span, const struct sweep_plan *plan,
                       struct sweep_totals *totals) {
  struct fates fates = choose_fates(span, plan);
  if (UNLIKELY(span->notes) && plan->before_reclaiming)
    visit_doomed(span, fates, plan->before_reclaiming);
  struct tally tally = {0};
  size_t count = align_up(span->capacity, LANE_COUNT);
  for (size_t at = 0; at < count; at += STATES_PER_TALLY)
    recolour(span->states + at, min_size(count - at, STATES_PER_TALLY), fates, &tally);
  span->is_irregular = span->is_presumed = span->is_watched = span->has_unconfirmed = false;
  if (tally.reached - tally.reached_held < span->capacity)
    span->settled_cycles = 0;
  else if (plan->is_whole && span->settled_cycles < UINT8_MAX)
    span->settled_cycles++;

  size_t on_probation = count_with_fate(tally, fates, BLOCK_PROBATION);
  size_t reclaimed = count_with_fate(tally, fates, BLOCK_SWEPT);
  size_t released = count_with_fate(tally, fates, BLOCK_FREE);
  totals->reached += tally.reached * span->block_size;
  totals->reached_held += tally.reached_held * span->block_size;
  if (fates.of_live != BLOCK_LIVE) totals->newly_dead += tally.white_live * span->block_size;
  totals->released += released * span->block_size;
  totals->on_probation += on_probation * span->block_size;
  totals->reclaimed += reclaimed * span->block_size;
  totals->reclaimed_blocks += reclaimed;
  totals->reclaimed_in_class[span->size_class] += reclaimed;

  if (!on_probation && !span->has_site_states && span->checksums) probation_end(span);
  if (!reclaimed && !released) return;
  budget_refund((reclaimed + released) * span->block_size);
  if (span->size_class == LARGE_CLASS)
    span_destroy(span, RUN_USED);
  else
    central_add_swept(span, reclaimed + released);
}

void sweep_finish(const struct sweep_plan *plan, struct sweep_totals *totals) {
  *totals = (struct sweep_totals){0};
  /* Nothing is purged before sweep_retain says how much to keep. */
  pages_expect_reuse(HEAP_LIMIT_BYTES);
  /* What the last sweep emptied and nobody has needed since. */
  central_shed_swept(0);
  for (struct span *span = NULL; (span = span_after(span));) sweep_span(span, plan, totals);
}

void sweep_retain(size_t bytes) {
  size_t kept_in_spans = central_shed_swept(bytes);
  /* What the program frees later is no part of it. */
  pages_expect_reuse(min_size(bytes - kept_in_spans, pages_idle_bytes()));
}
