#include "collect/census.h"

#include "collect/encoded_links.h"
#include "collect/queue_cut.h"
#include "collect/read_probes.h"
#include "collect/site_table.h"
#include "collect/structure_count.h"
#include "collect/word_count.h"
#include "heap/site_blocks.h"

enum {
  /* Of the selected sites, those with the most roots are searched for encoded links. */
  MAX_LINK_CHECK_COUNT = 8,
  /* An OBSERVED block is freed on the slow path, so of more than this only a sample is. */
  MAX_FULLY_OBSERVED_COUNT = 16384,
  OBSERVED_SPAN_INTERVAL = 16,
  MIN_FILLED_WORD_COUNT = 16,
  /* The pages, those that are being filled, and their total. */
  ROOT_CONTAINER_COUNT = PAGE_COUNTER_COUNT + 2,
};

static void count_span_blocks(struct span *span, void *unused) {
  (void)unused;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    const uint8_t *states = span->states + group;
    uint64_t unreachable = states_find_unreachable(states);
    for (uint64_t rest = unreachable | states_find_reachable(states); rest;) {
      struct site_blocks blocks = site_blocks_take(states, &rest);
      struct site_sample *sample = &site_table_get_record(blocks.site)->sample;
      size_t count = count_bits(blocks.blocks & unreachable);
      site_table_add(&sample->block_count, count_bits(blocks.blocks));
      site_table_add(&sample->reachable_bytes,
                     count_bits(blocks.blocks & ~unreachable) * span->block_size);
      site_table_add(&sample->unreachable_count, count);
      site_table_add(&sample->unreachable_bytes, count * span->block_size);
    }
  }
}

static void count_blocks(void) {
  for (size_t site = 0; site < site_table->record_count; site++) {
    struct site_sample *sample = &site_table->records[site].sample;
    sample->block_count = sample->reachable_bytes = 0;
    sample->unreachable_count = sample->unreachable_bytes = 0;
  }
  spans_share_out(count_span_blocks, NULL);
}

/* Of struct word_growth. */
static struct region containers = {.limit = (ROOT_CONTAINER_COUNT + SITE_ID_COUNT) *
                                            sizeof(struct word_growth)};

static void add_container(struct window *window, struct word_growth growth) {
  window->rise += growth.rise;
  window->masked_rise += growth.masked_rise;
  if (growth.steady_rise)
    ((struct word_growth *)containers.base)[window->container_count++] = growth;
}

static void measure_page_growth(struct window *window) {
  struct word_counter *pages = site_table->page_words;
  window_set previous_page = 0;
  size_t filled_rise = 0;
  for (size_t i = 0; i < PAGE_COUNTER_COUNT; i++) {
    site_table->total_words.count += pages[i].count;
    /* A table continues from one page into the next, in either direction. */
    window_set neighbours =
        previous_page | (window_set)(pages[(i + 1) % PAGE_COUNTER_COUNT].rising_windows << 1);
    struct word_growth growth = word_growth_advance(&pages[i], site_table->census_count);
    previous_page = growth.rising_windows;
    growth.rising_windows |= neighbours;
    if (growth.steady_rise > pages[i].earlier[0] / 2) filled_rise += growth.steady_rise;
    add_container(window, growth);
  }
  /* One that grows by more fills other pages in each window. */
  bool is_filling = filled_rise >= MIN_FILLED_WORD_COUNT;
  site_table->filling_windows = (window_set)(site_table->filling_windows << 1 | is_filling);
  add_container(window, (struct word_growth){.steady_rise = filled_rise,
                                             .rising_windows = site_table->filling_windows});
  /* A table that moves between pages makes each fluctuate, and shows only in their total. */
  struct word_growth total =
      word_growth_advance(&site_table->total_words, site_table->census_count);
  total.rise = excess(total.rise, window->rise);
  total.masked_rise = 0;
  add_container(window, total);
}

static void measure_word_growth(struct window *window) {
  window->containers = (const struct word_growth *)containers.base;
  measure_page_growth(window);
  for (size_t site = 1; site < site_table->record_count; site++) {
    struct site_record *record = &site_table->records[site];
    struct word_growth growth = word_growth_advance(&record->words, site_table->census_count);
    if (!confirmation_is_replaced_data(record, window->thread_count)) add_container(window, growth);
    window->confirmed_count += record->status == SITE_CONFIRMED || record->is_proven;
  }
  for (size_t site = 1; site < site_table->record_count; site++)
    window->handle_count +=
        confirmation_count_hidden_handles(&site_table->records[site], window->rise);
}

static struct site_selection select_sites(size_t allowance) {
  return confirmation_select(site_table->records, site_table->record_count, allowance);
}

/* Returns SITE_ID_NONE if every selected site that has roots has been checked. */
static site_id find_site_to_check(struct site_selection selection) {
  site_id found = SITE_ID_NONE;
  size_t max_root_count = 0;
  for (size_t site = 1; site < site_table->record_count; site++) {
    const struct site_record *record = &site_table->records[site];
    if (!confirmation_is_selected(record, selection) || record->has_checked_links ||
        record->sample.root_count <= max_root_count)
      continue;
    found = (site_id)site;
    max_root_count = record->sample.root_count;
  }
  return found;
}

static size_t confirm_member_sites(void) {
  size_t count = 0;
  structure_count_released_members();
  for (size_t site = 1; site < site_table->record_count; site++) {
    struct site_record *record = &site_table->records[site];
    if (!confirmation_is_suspected_member(record) ||
        record->sample.released_count <= record->sample.unreachable_count / 2)
      continue;
    record->status = SITE_CONFIRMED;
    count++;
  }
  return count;
}

static size_t confirm_sites(size_t allowance) {
  struct site_selection selection = select_sites(allowance);
  site_id site = SITE_ID_NONE;
  for (size_t i = 0; i < MAX_LINK_CHECK_COUNT && (site = find_site_to_check(selection)); i++) {
    struct site_record *record = &site_table->records[site];
    record->has_checked_links = true;
    if (!encoded_links_detect(site, record->sample.unreachable_count)) continue;
    confirmation_refuse(record, SITE_LINKS_ENCODED);
    selection = select_sites(allowance);
  }
  size_t count = 0;
  for (size_t i = 1; i < site_table->record_count; i++) {
    if (!confirmation_is_selected(&site_table->records[i], selection)) continue;
    site_table->records[i].status = SITE_CONFIRMED;
    count++;
  }
  return count ? count + confirm_member_sites() : 0;
}

static bool needs_observation(site_id site, const struct span *span) {
  const struct site_record *record = site_table_get_record(site);
  const struct site_sample *sample = &record->sample;
  if (site == SITE_ID_NONE || !sample->unreachable_count || site_status_is_veto(record->status) ||
      (record->status == SITE_CONFIRMED && record->loses_reachable_blocks))
    return false;
  return sample->block_count - sample->unreachable_count <= MAX_FULLY_OBSERVED_COUNT ||
         (span->serial * HASH_MULTIPLIER >> 32) % OBSERVED_SPAN_INTERVAL == 0;
}

static void observe_span(struct span *span, void *unused) {
  (void)unused;
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP) {
    uint8_t *states = span->states + group;
    for (uint64_t rest = states_find_reachable(states); rest;) {
      struct site_blocks blocks = site_blocks_take(states, &rest);
      if (!needs_observation(blocks.site, span)) continue;
      states_assign(states, blocks.blocks, BLOCK_OBSERVED | STATE_REACHED);
      span->has_site_states = true;
    }
  }
}

struct census_result census_run(struct root_set roots, size_t thread_count,
                                struct census_limits limits) {
  size_t allowance = limits.allowance;
  size_t container_count = ROOT_CONTAINER_COUNT + site_table->record_count;
  if (!region_reserve(&containers, container_count * sizeof(struct word_growth)))
    return (struct census_result){0};
  count_blocks();
  word_count_run(roots);
  structure_count_run();
  struct window window = {.thread_count = thread_count, .is_urgent = limits.is_urgent};
  measure_word_growth(&window);
  site_table->census_count++;
  for (size_t site = 0; site < site_table->record_count; site++)
    confirmation_judge_window(&site_table->records[site], &window);
  /* Untagged blocks come from any number of sites. */
  struct site_record *untagged = &site_table->records[SITE_ID_NONE];
  if (site_status_is_open(untagged->status)) confirmation_refuse(untagged, SITE_UNDECIDED);

  struct census_result result = {.has_run = true, .confirmed_count = confirm_sites(allowance)};
  queue_cut_run(allowance);
  spans_share_out(observe_span, NULL);
  read_probes_select();

  result.has_progress = site_table->queue_growth_count;
  for (size_t site = 1; site < site_table->record_count; site++) {
    const struct site_record *record = &site_table->records[site];
    if (!site_status_is_open(record->status)) continue;
    result.root_count = max_size(result.root_count, record->sample.root_count);
    result.has_progress |= record->status == SITE_UNDECIDED && record->has_grown &&
                           confirmation_get_weight(record) >= allowance / 2;
  }
  return result;
}
