#include "mark/trial.h"

#include "heap/span.h"
#include "mark/deferred.h"
#include "mark/worker.h"

static void flag_white_blocks(struct span *span, void *unused) {
  (void)unused;
  for (size_t at = 0; at < span->capacity; at += LANE_COUNT) {
    lanes states = lanes_load(span->states + at);
    lanes_store(span->states + at, states | ((states >= BLOCK_LIVE) & STATE_ON_TRIAL));
  }
}

static void restore_flagged_blocks(struct span *span, void *unused) {
  (void)unused;
  for (size_t at = 0; at < span->capacity; at += LANE_COUNT) {
    lanes states = lanes_load(span->states + at);
    lanes is_flagged = (states & STATE_ON_TRIAL) != 0;
    lanes_store(span->states + at,
                states & ~(is_flagged & (int8_t)(STATE_ON_TRIAL | STATE_COLOUR)));
  }
}

/* Ambiguous references are not followed: they would join unrelated buffers of random data into one
 * structure. */
void trial_begin(void) {
  spans_share_out(flag_white_blocks, NULL);
  workers_policy.defers_ambiguous = true;
}

void trial_end(void) {
  deferred_flush(&worker_number(0)->marker);
  deferred_clear();
  workers_policy.defers_ambiguous = false;
  spans_share_out(restore_flagged_blocks, NULL);
}
