/* Splits a group of blocks by allocation site, with vector comparisons of their tags. */
#ifndef GLEANER_HEAP_SITE_BLOCKS_H
#define GLEANER_HEAP_SITE_BLOCKS_H

#include "heap/block.h"
#include "heap/site_tags.h"

typedef int16_t tag_lanes __attribute__((vector_size(LANE_COUNT)));
enum { TAGS_PER_VECTOR = LANE_COUNT / sizeof(site_id) };

/* Returns -1 in each lane whose tag, among the LANE_COUNT at `tags`, equals the corresponding one
 * in `low` and `high`. */
static inline lanes site_blocks_compare_tags(const site_id *tags, tag_lanes low, tag_lanes high) {
  return lanes_narrow((lanes)((tag_lanes)lanes_load(tags) == low),
                      (lanes)((tag_lanes)lanes_load(tags + TAGS_PER_VECTOR) == high));
}

static inline site_id site_blocks_get_site(struct block block) {
  return site_tags_are_enabled() ? *site_tags_locate(block_state(block)) : SITE_ID_NONE;
}

struct site_blocks {
  site_id site;
  uint64_t blocks;
};

/* `*remaining` has a bit for some of the blocks whose states begin at `group`, and is not zero.
 * Removes and returns those that have the same site as the first. */
static inline struct site_blocks site_blocks_take(const uint8_t *group, uint64_t *remaining) {
  struct site_blocks taken = {SITE_ID_NONE, *remaining};
  if (LIKELY(site_tags_are_enabled())) {
    const site_id *tags = site_tags_locate(group);
    taken.site = tags[lowest_bit(*remaining)];
    tag_lanes site = (tag_lanes){0} + (int16_t)taken.site;
    uint64_t matches = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < STATE_GROUP; at += LANE_COUNT)
      matches |= (uint64_t)lanes_to_bits(site_blocks_compare_tags(tags + at, site, site)) << at;
    taken.blocks &= matches;
  }
  *remaining ^= taken.blocks;
  return taken;
}

/* Calls `visit` for the unreachable blocks of each site in each group of the spans that have
 * `has_unconfirmed` set. A group's blocks are listed before its first visit. */
typedef void site_blocks_visitor(struct span *span, size_t group, struct site_blocks blocks);
static inline void site_blocks_visit_unconfirmed(site_blocks_visitor *visit) {
  for (struct span *span = NULL; (span = span_after(span));)
    for (size_t group = 0; span->has_unconfirmed && group < span->capacity; group += STATE_GROUP)
      for (uint64_t rest = states_find_unreachable(span->states + group); rest;)
        visit(span, group, site_blocks_take(span->states + group, &rest));
}

#endif
