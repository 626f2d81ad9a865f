#include "collect/confirmation.h"

enum {
  /* A word holds two handles of 32 bits, and the third is a margin. */
  HANDLES_PER_WORD = 3,
  MIN_UNREACHABLE_COUNT = 8,
  MIN_SCORE = 6,
  MIN_PASSED_WINDOW_COUNT = 2,
  /* So many missing handles need no second window. */
  DECISIVE_HANDLE_COUNT = 32,
  /* Stale pointers make the number of roots vary by less than this fraction. */
  ROOT_JITTER_DIVISOR = 32,
  /* Stale and temporary pointers reach about this many blocks for each thread or structure. */
  BLOCKS_IN_FLIGHT = 4,
  /* The outgrown copies of a table are fewer than this, and smaller by this factor in all. */
  BULK_BLOCK_COUNT = 256,
  OUTGROWN_TABLE_FACTOR = 4,
  /* From this mean size, structures are too few for their handles to show in a sum. */
  LARGE_STRUCTURE_BYTES = 16384,
  /* A handle with the other fields of its record. */
  MAX_WORDS_PER_HANDLE = 32,
  MANY_SITES = 8,
  /* For a window in which reachable blocks were lost in bulk. */
  BULK_LOSS_SCORE = 3,
  /* A site with less than this fraction of the largest one's bytes waits for a later census. */
  MIN_SHARE_DIVISOR = 8,
  /* Sites that have stopped growing may be bounded sets of hidden blocks. */
  IDLE_ALLOWANCE_FACTOR = 2,
};

void confirmation_refuse(struct site_record *record, enum site_status status) {
  record->status = status;
  record->score = record->refused_score = record->passed_window_count = 0;
  record->is_proven = false;
}

static void pass_window(struct site_record *record, size_t score, bool is_urgent) {
  record->score += score + record->refused_score;
  record->refused_score = 0;
  record->passed_window_count++;
  bool suffices = record->passed_window_count >= MIN_PASSED_WINDOW_COUNT &&
                  (is_urgent || (record->score >= MIN_SCORE &&
                                 record->sample.unreachable_count >= MIN_UNREACHABLE_COUNT));
  record->status = suffices || record->is_proven ? SITE_SUSPECTED : SITE_UNDECIDED;
}

static bool is_member(const struct site_sample *sample) {
  return !sample->root_count || sample->held_bytes < sample->unreachable_bytes / MIN_SHARE_DIVISOR;
}

static bool has_bulk_loss(const struct site_record *record, size_t thread_count) {
  return record->events.lost_count >= BLOCKS_IN_FLIGHT * (thread_count + 1);
}

/* A forgotten queue is one structure that grows at its far end, from blocks that were reachable. */
static bool grows_like_queue(const struct site_record *record) {
  return !record->sample.fresh_root_count &&
         record->events.lost_count >= BLOCKS_IN_FLIGHT * (record->sample.root_count + 1);
}

/* A hidden structure comes and goes with the stale pointers to it. */
static bool was_reached_again(const struct site_record *record) {
  size_t count = max_size(record->previous_unreachable_count, record->sample.unreachable_count);
  return record->events.reached_again_count >= max_size(MIN_UNREACHABLE_COUNT, count / 4);
}

bool confirmation_is_replaced_data(const struct site_record *record, size_t thread_count) {
  const struct site_sample *sample = &record->sample;
  if (site_status_is_veto(record->status)) return false;
  return record->status == SITE_CONFIRMED || has_bulk_loss(record, thread_count) ||
         sample->unreachable_count >= BULK_BLOCK_COUNT ||
         (sample->unreachable_count >= MIN_UNREACHABLE_COUNT &&
          sample->unreachable_bytes / OUTGROWN_TABLE_FACTOR >= sample->reachable_bytes);
}

/* Only blocks that were allocated in this window must have got their handles in it. */
static size_t count_new_blocks(const struct site_record *record) {
  return min_size(excess(record->sample.unreachable_count, record->previous_unreachable_count),
                  excess(record->sample.block_count, record->previous_block_count));
}

static size_t count_new_roots(const struct site_record *record) {
  size_t root_count = record->sample.root_count;
  size_t count = min_size(excess(root_count, record->max_root_count), count_new_blocks(record));
  return count < root_count / ROOT_JITTER_DIVISOR ? 0 : count;
}

static bool has_large_structures(const struct site_record *record) {
  const struct site_sample *sample = &record->sample;
  size_t count = is_member(sample) ? sample->unreachable_count : sample->root_count;
  return confirmation_get_weight(record) >= count * LARGE_STRUCTURE_BYTES;
}

size_t confirmation_count_hidden_handles(const struct site_record *record, size_t rise) {
  if (site_status_is_veto(record->status)) return count_new_blocks(record);
  size_t count = count_new_roots(record);
  bool may_be_hidden = record->status != SITE_CONFIRMED && !record->is_proven &&
                       !record->loses_reachable_blocks && count <= HANDLES_PER_WORD * rise;
  return may_be_hidden && !has_large_structures(record) ? count : 0;
}

/* Returns the rise of the containers that could be tables of the site's handles. Such a container
 * never fluctuates, rose in every window that needed handles, and lately by at most `max_rise`. */
static size_t sum_rises_in_step(const struct site_record *record, const struct window *window,
                                size_t max_rise) {
  size_t rise = 0;
  for (size_t i = 0; i < window->container_count; i++) {
    const struct word_growth *growth = &window->containers[i];
    if (growth->steady_rise <= max_rise && !(record->growing_windows & ~growth->rising_windows))
      rise += growth->steady_rise;
  }
  return rise;
}

/* Returns how many new words could be the site's `handle_count` new handles. */
static size_t count_possible_handles(const struct site_record *record, const struct window *window,
                                     size_t handle_count) {
  bool leaks_widely = window->confirmed_count >= MANY_SITES;
  bool is_large = has_large_structures(record);
  if (!is_large && !leaks_widely) return window->rise;
  size_t recent_count = handle_count + record->previous_handle_count;
  /* Something grows in step in any large program. One that leaks from many sites is likelier to
   * leak from one more than to hide blocks that it was seen to hold or link by plain pointers. */
  if (is_large && leaks_widely &&
      (record->loss_window_count >= MIN_PASSED_WINDOW_COUNT ||
       record->sample.held_bytes >= 2 * record->sample.unreachable_bytes))
    return 0;
  size_t max_rise = (2 * window->handle_count + recent_count) * MAX_WORDS_PER_HANDLE;
  return sum_rises_in_step(record, window, is_large ? max_rise : SIZE_MAX);
}

static void judge_growth(struct site_record *record, const struct window *window,
                         size_t handle_count) {
  const struct site_sample *sample = &record->sample;
  bool is_bulk = has_bulk_loss(record, window->thread_count);
  size_t score = handle_count + (is_bulk ? BULK_LOSS_SCORE : 0);
  record->growing_windows |= handle_count != 0;

  if (handle_count >= DECISIVE_HANDLE_COUNT &&
      handle_count > HANDLES_PER_WORD * (window->rise + window->masked_rise)) {
    /* Live data that grows later does not undo the proof. A member's says nothing about roots that
     * it may have later. */
    record->is_proven = !is_member(sample);
    record->status = SITE_SUSPECTED;
  } else if (record->is_proven) {
    return;
  } else if (was_reached_again(record)) {
    confirmation_refuse(record, SITE_REACHED_AGAIN);
  } else if (!handle_count) {
    if (is_bulk && grows_like_queue(record))
      pass_window(record, score, window->is_urgent);
    else
      confirmation_refuse(record, SITE_NO_NEW_STRUCTURE);
  } else if (handle_count >
             HANDLES_PER_WORD * count_possible_handles(record, window, handle_count)) {
    pass_window(record, score, window->is_urgent);
  } else {
    /* A container that falls out of step later did not hold these handles either. */
    size_t refused_score = has_large_structures(record) ? record->refused_score + score : 0;
    confirmation_refuse(record, SITE_HANDLES_GROW);
    record->refused_score = refused_score;
  }
}

void confirmation_judge_window(struct site_record *record, const struct window *window) {
  const struct site_sample *sample = &record->sample;
  /* Members of other sites' structures might each have a handle too. */
  size_t handle_count = is_member(sample) ? count_new_blocks(record) : count_new_roots(record);
  record->has_grown = count_new_blocks(record);
  record->has_new_roots = count_new_roots(record);
  record->growing_windows = (window_set)(record->growing_windows << 1);
  if (site_status_is_open(record->status)) {
    if (record->events.was_accessed)
      confirmation_refuse(record, SITE_PAGES_ACCESSED);
    else if (record->has_grown)
      judge_growth(record, window, handle_count);
    else if (was_reached_again(record) && !record->is_proven)
      confirmation_refuse(record, SITE_REACHED_AGAIN);
  }

  record->has_checked_links = false;
  record->loses_reachable_blocks |= has_bulk_loss(record, window->thread_count);
  record->loss_window_count += record->events.lost_count != 0;
  record->census_count += sample->unreachable_count != 0;
  record->previous_handle_count = handle_count;
  record->previous_block_count = sample->block_count;
  record->previous_unreachable_count = sample->unreachable_count;
  record->max_root_count =
      min_size(max_size(record->max_root_count, sample->root_count), sample->unreachable_count);
  record->events = (struct site_events){0};
}

/* The census that first sees a site only begins to watch its blocks for uses. */
static bool is_eligible(const struct site_record *record, bool includes_idle) {
  return record->status == SITE_SUSPECTED && record->census_count > 1 &&
         (record->has_grown || includes_idle);
}

static struct site_selection select_among(const struct site_record *records, size_t count,
                                          size_t allowance, bool includes_idle) {
  size_t total_bytes = 0;
  size_t max_bytes = 0;
  for (const struct site_record *record = records; record < records + count; record++) {
    if (!is_eligible(record, includes_idle) || is_member(&record->sample)) continue;
    total_bytes += record->sample.held_bytes;
    max_bytes = max_size(max_bytes, record->sample.held_bytes);
  }
  /* The first few megabytes are untagged, and may be part of the same leak. */
  bool is_due = total_bytes >= allowance - allowance / 8;
  return (struct site_selection){is_due ? max_bytes / MIN_SHARE_DIVISOR : SIZE_MAX, includes_idle};
}

struct site_selection confirmation_select(const struct site_record *records, size_t count,
                                          size_t allowance) {
  struct site_selection selection = select_among(records, count, allowance, false);
  if (selection.min_held_bytes != SIZE_MAX) return selection;
  return select_among(records, count, IDLE_ALLOWANCE_FACTOR * allowance, true);
}

bool confirmation_is_selected(const struct site_record *record, struct site_selection selection) {
  return is_eligible(record, selection.includes_idle) && !is_member(&record->sample) &&
         record->sample.held_bytes >= selection.min_held_bytes;
}

bool confirmation_is_suspected_member(const struct site_record *record) {
  return is_eligible(record, true) && is_member(&record->sample);
}

const char *confirmation_describe(enum site_status status) {
  static const char *const reasons[] = {
      [SITE_UNDECIDED] = "it has not lost blocks for long enough to be judged",
      [SITE_SUSPECTED] = "it seems to leak, but holds less than the allowance",
      [SITE_HANDLES_GROW] = "live data grows with its blocks, and may be encoded pointers to them",
      [SITE_NO_NEW_STRUCTURE] = "its blocks are linked, and a few encoded pointers could hold them",
      [SITE_REACHED_AGAIN] = "its unreachable blocks became reachable again",
      [SITE_PAGES_ACCESSED] = "the program accessed pages that hold its unreachable blocks",
      [SITE_LINKS_ENCODED] = "its blocks hold encoded pointers to each other",
      [SITE_CONFIRMED] = "it is a confirmed leak",
      [SITE_FREED] = "the program freed one of its unreachable blocks",
      [SITE_REALLOCATED] = "the program reallocated one of its unreachable blocks",
      [SITE_WRITTEN] = "the program changed one of its unreachable blocks",
      [SITE_READ] = "the program read its unreachable blocks",
  };
  return reasons[status];
}
