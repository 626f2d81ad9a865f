#include "heap/verdict.h"

#include "heap/probation.h"
#include "heap/site_blocks.h"

/* One for each span whose blocks are not all plainly black, in order of address; then one that is
 * all zero. */
struct entry {
  uint32_t unit;
  uint32_t bytes;
  uint64_t serial;
  bool is_watched;
  bool has_site_states;
  bool has_tags;
  bool has_checksums;
  _Alignas(uint64_t) uint8_t states[]; /* Then the tags and the checksums, if it has them. */
};

static size_t get_state_count(const struct span *span) {
  return align_up(span->capacity, STATE_GROUP);
}

static size_t get_checksum_offset(const struct span *span, bool has_tags) {
  return get_state_count(span) * (1 + has_tags * sizeof(site_id));
}

static size_t get_entry_bytes(const struct span *span, bool has_tags, bool has_checksums) {
  return sizeof(struct entry) + get_checksum_offset(span, has_tags) +
         has_checksums * align_up(span_checksum_bytes(span), sizeof(uint64_t));
}

size_t verdict_bytes(void) {
  size_t bytes = sizeof(struct entry);
  for (struct span *span = NULL; (span = span_after(span));)
    bytes += get_entry_bytes(span, true, true);
  return bytes;
}

static bool needs_entry(const struct span *span) {
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    if (states_matching(span->states + group, STATE_REACHED | BLOCK_LIVE, BLOCK_LIVE) ||
        states_matching(span->states + group, UINT8_MAX, BLOCK_RETIRED))
      return true;
  return span->has_site_states;
}

void verdict_write(void *verdict) {
  struct entry *entry = verdict;
  for (struct span *span = NULL; (span = span_after(span));) {
    if (!needs_entry(span)) continue;
    *entry = (struct entry){.unit = (uint32_t)unit_number(span->start),
                            .serial = span->serial,
                            .is_watched = span->is_watched,
                            .has_site_states = span->has_site_states,
                            .has_tags = span->has_site_states && site_tags_are_enabled(),
                            .has_checksums =
                                span->checksums && (span->is_watched || span->has_site_states)};
    entry->bytes = (uint32_t)get_entry_bytes(span, entry->has_tags, entry->has_checksums);
    size_t count = get_state_count(span);
    memcpy(entry->states, span->states, count);
    if (entry->has_tags)
      memcpy(entry->states + count, site_tags_locate(span->states), count * sizeof(site_id));
    if (span->checksums && entry->has_checksums)
      memcpy(entry->states + get_checksum_offset(span, entry->has_tags), span->checksums,
             span_checksum_bytes(span));
    entry = (struct entry *)((char *)entry + entry->bytes);
  }
}

static lanes is_unfreed(lanes states) {
  return (states & (int8_t) ~(STATE_COLOUR | STATE_VARIANT)) == BLOCK_LIVE;
}

/* A block takes the state that the copy gave it, unless it has been freed, kept or allocated by
 * another site since. Any other block in use becomes black. */
static void apply_states(struct span *span, const struct entry *entry) {
  size_t count = get_state_count(span);
  for (size_t at = 0; at < count; at += LANE_COUNT) {
    lanes current = lanes_load(span->states + at);
    lanes copied = entry ? lanes_load(entry->states + at) : (lanes){0};
    lanes is_same = is_unfreed(current) & (is_unfreed(copied) | (copied == BLOCK_RETIRED));
    if (entry && entry->has_tags) {
      const site_id *tags = (const site_id *)(entry->states + count) + at;
      is_same &=
          site_blocks_compare_tags(site_tags_locate(span->states + at), (tag_lanes)lanes_load(tags),
                                   (tag_lanes)lanes_load(tags + TAGS_PER_VECTOR));
    }
    is_same |= current == copied;
    lanes black = lanes_select(is_unfreed(current), (lanes){0} + BLOCK_LIVE, current) |
                  ((current >= BLOCK_LIVE) & (int8_t)STATE_REACHED);
    lanes_store(span->states + at, lanes_select(is_same, copied, black));
  }
}

static void apply_entry(struct span *span, const struct entry *entry) {
  if (entry && entry->has_checksums && !probation_make_room(span)) entry = NULL;
  apply_states(span, entry);
  span->is_watched = entry && entry->is_watched;
  span->has_site_states = entry && entry->has_site_states;
  if (entry && entry->has_checksums)
    memcpy(span->checksums, entry->states + get_checksum_offset(span, entry->has_tags),
           span_checksum_bytes(span));
}

void verdict_apply(const void *verdict) {
  const struct entry *entry = verdict;
  for (struct span *span = NULL; (span = span_after(span));) {
    while (entry->bytes && entry->unit < unit_number(span->start))
      entry = (const struct entry *)((const char *)entry + entry->bytes);
    apply_entry(span, entry->serial == span->serial ? entry : NULL);
  }
}
