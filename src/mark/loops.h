/* The body of the marker's inner loops. A file for each instruction set includes it, after it has
 * defined LOOP (the attributes of these functions), `struct vector_filter`, and:
 *
 *   struct vector_filter widen(const struct pointer_filter *);
 *   struct chunk classify(const struct vector_filter *, const char *chunk);
 *   uintptr_t *push_words(uintptr_t *top, const char *chunk, uint32_t starts);
 *
 * push_words pushes the words whose first byte has a bit in `starts`, without a branch, and may
 * write all four.
 *
 * There are two ways to trace. With many edges at hand, a batch goes through each step in turn: no
 * branch depends on the data, and the cache misses overlap. With few, as along a list, only the
 * delay from one block to the next counts, and branches that the processor can guess shorten it. */
#ifndef GLEANER_MARK_LOOPS_H
#define GLEANER_MARK_LOOPS_H

#include "mark/candidates.h"
#include "mark/deferred.h"
#include "mark/pool.h"

enum { WIDE_FROM = 8, STREAM_AHEAD = 2048 };

/* Bits of a chunk. */
#define WORD_STARTS UINT32_C(0x01010101)
#define WORD_ADDRESS_ENDS (WORD_STARTS << (ADDRESS_BYTES - 1))
#define LANE_STARTS UINT32_C(0x55555555)

/* STREAM is WIDE, on a long run of memory. */
enum pace { WIDE, NARROW, STREAM };

/* A copy that the compiler can keep in registers, whatever is stored. */
struct scanner {
  struct vector_filter vectors;
  const struct unit *units;
  uintptr_t base;
  size_t extent;
  uintptr_t forced_tags; /* Nonzero if every edge needs candidates_resolve. */
  uint8_t deferred_state;
};

LOOP static ALWAYS_INLINE struct scanner scanner_for(const struct marker *marker) {
  return (struct scanner){widen(&marker->filter),
                          heap_map.units,
                          heap_map.base,
                          heap_map.extent,
                          marker->policy.ignores_padding ? UNALIGNED_TAG : 0,
                          deferred_get_state(marker)};
}

static ALWAYS_INLINE uintptr_t word_at(const char *bytes) {
  uintptr_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

/* Unaligned addresses that end at the bits of `ends` and begin no lower than `first`, and encoded
 * ones. */
LOOP static ALWAYS_INLINE uintptr_t *push_odd(uintptr_t *top, const char *chunk, const char *first,
                                              uint32_t ends, uint32_t encoded) {
  for (; ends; ends &= ends - 1) {
    const char *start = chunk + lowest_bit(ends) - (ADDRESS_BYTES - 1);
    if (start < first) continue;
    uint32_t low;
    uint16_t high;
    memcpy(&low, start, sizeof low);
    memcpy(&high, start + sizeof low, sizeof high);
    uintptr_t address = (uintptr_t)high << 32 | low;
    if (heap_covers(address)) *top++ = address | UNALIGNED_TAG;
  }
  for (encoded &= LANE_STARTS; encoded; encoded &= encoded - 1) {
    unsigned lane = lowest_bit(encoded) / sizeof(uint16_t) % ENCODING_LANE_COUNT;
    uintptr_t word = word_at(chunk + align_down(lowest_bit(encoded), sizeof word));
    if (lane == SCRAMBLED_LANE)
      *top++ = cpu_unscramble(word, cpu_scramble_guard()) & (ADDRESS_MASK >> 1);
    else if (word <= ADDRESS_MASK)
      *top++ = word << (lane + 1);
  }
  return top;
}

/* What scanning carries from one chunk to the next. */
struct scan_cursor {
  uintptr_t *top;
  uint32_t carry; /* The last byte of the previous chunk cannot be byte 4. */
  uintptr_t tags; /* At the NARROW pace: the union of the bits of all edges pushed. */
};

LOOP static ALWAYS_INLINE void scan_chunk(const struct scanner *scanner, struct scan_cursor *cursor,
                                          const char *at, const char *first, uint32_t valid,
                                          enum pace pace) {
  struct chunk chunk = classify(&scanner->vectors, at);
  uint32_t ends = ~(chunk.not_fourth << 1 | cursor->carry | chunk.not_fifth) & valid;
  cursor->carry = chunk.not_fourth >> 31;
  if (UNLIKELY((ends & ~WORD_ADDRESS_ENDS) | (chunk.encoded & valid))) {
    cursor->top =
        push_odd(cursor->top, at, first, ends & ~WORD_ADDRESS_ENDS, chunk.encoded & valid);
    cursor->tags |= UNALIGNED_TAG;
    ends &= WORD_ADDRESS_ENDS;
  }
  if (pace != NARROW) {
    cursor->top = push_words(cursor->top, at, ends >> (ADDRESS_BYTES - 1));
    return;
  }
#pragma GCC unroll 4
  for (unsigned word = 0; word < CHUNK_BYTES; word += sizeof(uintptr_t))
    if (ends >> (word + ADDRESS_BYTES - 1) & 1) cursor->tags |= *cursor->top++ = word_at(at + word);
}

/* Reads the whole aligned chunks that the bytes lie in, and so stays within their pages. The edges
 * may have tags. */
LOOP static ALWAYS_INLINE struct scan_cursor scan_bytes(const struct scanner *scanner,
                                                        uintptr_t *top, const char *bytes,
                                                        size_t size, enum pace pace) {
  const char *end = bytes + size;
  const char *at = (const char *)align_down((uintptr_t)bytes, CHUNK_BYTES);
  uint32_t valid = UINT32_MAX << (bytes - at);
  struct scan_cursor cursor = {.carry = 1, .tags = scanner->forced_tags};
  cursor.top = top;
  for (const char *last = end - CHUNK_BYTES; at < last; valid = UINT32_MAX) {
    if (pace == STREAM) __builtin_prefetch(at + STREAM_AHEAD);
    scan_chunk(scanner, &cursor, at, bytes, valid, pace);
    /* Or the compiler computes the final value afresh, which costs more than a short loop. */
    at = (const char *)cpu_opaque((uintptr_t)at + CHUNK_BYTES);
  }
  valid &= UINT32_MAX >> ((uintptr_t)end & CHUNK_BYTES / 2);
  scan_chunk(scanner, &cursor, at, bytes, valid, pace);
  return cursor;
}

/* Whether any edge in [first, top) needs candidates_resolve. Overwrites four words at `top`. */
LOOP static ALWAYS_INLINE bool has_tagged_edge(const struct scanner *scanner,
                                               const uintptr_t *first, uintptr_t *top) {
  typedef uintptr_t edge_vector __attribute__((vector_size(CHUNK_BYTES)));
  edge_vector tags = {0};
  memset(top, 0, sizeof tags);
  for (edge_vector edges; first < top; first += CHUNK_BYTES / sizeof *first) {
    memcpy(&edges, first, sizeof edges);
    tags |= edges;
  }
  return (scanner->forced_tags | tags[0] | tags[1] | tags[2] | tags[3]) >> ADDRESS_BITS;
}

LOOP static NOINLINE void scan(struct marker *marker, const char *bytes, size_t size) {
  const struct scanner scanner = scanner_for(marker);
  uintptr_t *first = marker->top;
  marker->top = scan_bytes(&scanner, first, bytes, size, STREAM).top;
  if (UNLIKELY(has_tagged_edge(&scanner, first, marker->top)))
    marker->top = candidates_resolve(marker, first, marker->top, range_of(bytes, size));
}

/* Pushes the edges from marker->top to `top`, which come from several blocks of `size` bytes in
 * all. Returns false, with nothing changed, if each block needs rescan_block instead. */
LOOP static ALWAYS_INLINE bool try_push_edges(const struct scanner *scanner, struct marker *marker,
                                              uintptr_t *top, size_t size) {
  bool has_tags = has_tagged_edge(scanner, marker->top, top);
  if (UNLIKELY(has_tags) && candidates_need_source(marker)) return false;
  marker->scanned += size;
  marker->top =
      UNLIKELY(has_tags) ? candidates_resolve(marker, marker->top, top, (struct range){0, 0}) : top;
  return true;
}

/* One block at a time, so that candidates_resolve knows the source of each edge. */
LOOP static void rescan_block(struct marker *marker, const char *start, size_t size) {
  marker->scanned += size;
  scan(marker, start, size);
}

LOOP static void scan_group(struct marker *marker, const struct span *span, size_t group,
                            uint64_t blocks) {
  const struct scanner scanner = scanner_for(marker);
  uintptr_t *top = marker->top;
  for (uint64_t remaining = blocks; remaining;) {
    struct range run = span_blocks(span, group, take_bit_run(&remaining));
    top = scan_bytes(&scanner, top, (const char *)run.start, run.end - run.start, STREAM).top;
  }
  if (try_push_edges(&scanner, marker, top,
                     (size_t)__builtin_popcountll(blocks) * span->block_size))
    return;
  for (; blocks; blocks &= blocks - 1)
    rescan_block(marker, (const char *)span_block(span, group + lowest_bit(blocks)).start,
                 span->block_size);
}

struct target {
  uint8_t *state;
  const char *block;
  size_t size;
};

/* What lies outside the heap goes to the first unit, which has no blocks. */
LOOP static ALWAYS_INLINE struct target look_up(const struct scanner *scanner, uintptr_t address) {
  size_t offset = address - scanner->base;
  const struct unit *unit = &scanner->units[offset < scanner->extent ? offset / UNIT_BYTES : 0];
  size_t index = unit_position(unit, address).index;
  return (struct target){unit->states + index,
                         (const char *)(unit->start + index * unit->block_size), unit->block_size};
}

/* An address just below a block satisfies one of these two. The first is for a block that begins a
 * span, and the second excludes the start of a block that is itself ADJACENT_BYTES long. */
static ALWAYS_INLINE bool is_near_unit_end(uintptr_t address) {
  return address % UNIT_BYTES >= UNIT_BYTES - ADJACENT_BYTES;
}

static ALWAYS_INLINE bool is_near_block_end(uintptr_t address, struct found block) {
  size_t offset = address - (uintptr_t)block.start;
  return offset - max_size(block.size - ADJACENT_BYTES, 1) < ADJACENT_BYTES;
}

LOOP static NOINLINE void defer_adjacent_blocks(struct marker *marker, const uintptr_t *edges,
                                                const struct found *found, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (is_near_unit_end(edges[i]) || is_near_block_end(edges[i], found[i]))
      deferred_add_adjacent(marker, edges[i]);
}

/* Here and below, two markers may both find a block white, and both scan it. That is cheaper than
 * preventing it. */
LOOP static NOINLINE size_t trace_narrow(struct marker *marker, size_t quota) {
  const struct scanner scanner = scanner_for(marker);
  uintptr_t *top = marker->top;
  size_t scanned = 0;
  for (; quota && (size_t)(top - marker->edges) - 1 < 2 * WIDE_FROM; quota--) {
    const char *block = (const char *)*--top;
    struct target target = look_up(&scanner, (uintptr_t)block);
    uint8_t state = state_load(target.state);
    if (UNLIKELY(is_near_unit_end((uintptr_t)block)))
      deferred_add_adjacent(marker, (uintptr_t)block);
    /* Most edges are the block's start. Guessing so lets the scan begin before the look-up ends. */
    if (UNLIKELY(cpu_opaque((uintptr_t)block) != (uintptr_t)target.block)) {
      if (is_near_block_end((uintptr_t)block, (struct found){target.block, target.size}))
        deferred_add_adjacent(marker, (uintptr_t)block);
      *top = (uintptr_t)target.block;
      top += state_is_white(state);
      quota++;
      continue;
    }
    if (!state_is_white(state)) continue;
    if (UNLIKELY(target.size > INLINE_BLOCK_LIMIT || state == scanner.deferred_state)) {
      deferred_add_or_shade(marker, (uintptr_t)block);
      continue;
    }
    state_store(target.state, state | STATE_REACHED);
    scanned += target.size;
    struct scan_cursor cursor = scan_bytes(&scanner, top, block, target.size, NARROW);
    if (UNLIKELY(cursor.tags >> ADDRESS_BITS)) {
      marker->scanned += scanned;
      scanned = 0;
      cursor.top = candidates_resolve(marker, top, cursor.top, range_of(block, target.size));
    }
    top = cursor.top;
  }
  marker->top = top;
  marker->scanned += scanned;
  return quota;
}

/* Blackens the white blocks of `count` edges, and lists them. Gives the end of the list. */
LOOP static NOINLINE struct found *take_batch(struct marker *marker, size_t count,
                                              struct found *found) {
  const struct scanner scanner = scanner_for(marker);
  const uintptr_t *edges = marker->top -= count;
  uint8_t *states[TRACE_BATCH];
  uintptr_t interior_bits = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    uintptr_t address = edges[i];
    struct target target = look_up(&scanner, address);
    interior_bits |= address ^ (uintptr_t)target.block;
    if (UNLIKELY(is_near_unit_end(address))) interior_bits = cpu_opaque(1);
    __builtin_prefetch(target.state, 1);
    states[i] = target.state;
    found[i] = (struct found){target.block, target.size};
  }
  if (interior_bits) defer_adjacent_blocks(marker, edges, found, count);
  uint8_t ignored = 0;
  struct found *end = found;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    struct found block = found[i];
    uint8_t state = state_load(states[i]);
    if (UNLIKELY(block.size > INLINE_BLOCK_LIMIT || state == scanner.deferred_state)) {
      if (state_is_white(state)) deferred_add_or_shade(marker, (uintptr_t)block.start);
      continue;
    }
    bool is_white = state_is_white(state);
    state_store(cpu_choose(is_white, states[i], &ignored), state | STATE_REACHED);
    *end = block;
    end += is_white;
  }
  return end;
}

static ALWAYS_INLINE void prefetch_block(struct found block) {
  __builtin_prefetch(block.start);
  __builtin_prefetch(block.start + min_size(block.size - 1, CACHE_LINE_BYTES));
  if (UNLIKELY(block.size > 2 * CACHE_LINE_BYTES))
    for (size_t at = 2 * CACHE_LINE_BYTES; at < block.size; at += CACHE_LINE_BYTES)
      __builtin_prefetch(block.start + at);
}

/* Scans a list, and meanwhile fetches the blocks that are a little further on. It stops that far
 * from the end unless `finishes` is set, and gives how many it has left, at the list's start. */
LOOP static NOINLINE size_t scan_batch(struct marker *marker, struct found *list, size_t fetched,
                                       size_t count, bool finishes) {
  const struct scanner scanner = scanner_for(marker);
  uintptr_t *top = marker->top;
  size_t scanned = 0;
  size_t done = 0;
  for (; fetched < min_size(count, PREFETCH_DEPTH); fetched++) prefetch_block(list[fetched]);
  for (size_t stop = finishes ? count : count - fetched; done < stop; done++) {
    if (fetched < count) prefetch_block(list[fetched++]);
    scanned += list[done].size;
    top = scan_bytes(&scanner, top, list[done].start, list[done].size, WIDE).top;
  }
  if (!try_push_edges(&scanner, marker, top, scanned))
    for (size_t i = 0; i < done; i++) rescan_block(marker, list[i].start, list[i].size);
  memmove(list, list + done, (count - done) * sizeof *list);
  return count - done;
}

LOOP static void trace(struct marker *marker, size_t quota) {
  struct found list[PREFETCH_DEPTH + TRACE_BATCH];
  size_t listed = 0;
  for (;;) {
    size_t edges = (size_t)(marker->top - marker->edges);
    bool may_go_on = quota && edges < EDGE_CAPACITY;
    if (may_go_on && edges >= WIDE_FROM) {
      size_t count = min_size(edges, TRACE_BATCH);
      quota = excess(quota, count);
      size_t total = (size_t)(take_batch(marker, count, list + listed) - list);
      listed = scan_batch(marker, list, listed, total, false);
    } else if (listed) {
      listed = scan_batch(marker, list, listed, listed, true);
    } else if (may_go_on && edges) {
      quota = trace_narrow(marker, quota);
    } else {
      return;
    }
  }
}

#endif
