/* One marking thread's state, and its inner loops, which exist once for each instruction set.
 *
 * The stack holds edges: addresses that were seen, and whose blocks have not been looked up. That
 * lets a block and its state be prefetched together, well before either is needed. */
#ifndef GLEANER_MARK_MARKER_H
#define GLEANER_MARK_MARKER_H

#include "heap/block.h"
#include "os/cpu.h"

enum {
  /* Blocks up to this size are scanned at once. They hold no whole page, and so no guard page.
   * Larger ones turn grey, and are read a page at a time. */
  INLINE_BLOCK_LIMIT = 2048,
  CHUNK_BYTES = 32,
  TRACE_BATCH = 64,
  PREFETCH_DEPTH = 24, /* Blocks. */
  /* What a batch can push: an address at each byte, and two encoded ones in each word. Only the
   * part that is used takes memory. */
  EDGE_HEADROOM =
      (TRACE_BATCH + PREFETCH_DEPTH) * (INLINE_BLOCK_LIMIT + INLINE_BLOCK_LIMIT / 4) + 4,
  EDGE_CAPACITY = 32 * KIB,
  DEFERRED_BUFFER_CAPACITY = 256,
  ADDRESS_BYTES = 6,
  ADDRESS_BITS = 47, /* Of a user-space address. */
};

/* Each aligned word is tested in four 16-bit lanes. Lane 0 holds its bytes 0 and 1, which are the
 * same in every scrambled address. The others hold bytes 4 and 5, and lane N tests for an address
 * that is shifted right by N + 1 bits. */
enum { ENCODING_LANE_COUNT = 4, SCRAMBLED_LANE = 0 };

/* Which values of bytes 4 and 5 an address in the heap can have. A byte is outside if, after adding
 * the bias, it exceeds the top as a signed number: one addition and one comparison. */
struct pointer_filter {
  int8_t bias[2];
  int8_t top[2];
  uint64_t fifth_mask; /* Applied to each aligned word before the test for byte 5. */
  /* A lane matches if, after adding its bias, it exceeds its floor as a signed number. */
  uint64_t encoding_biases;
  uint64_t encoding_floors;
};

/* What the filter makes of 32 bytes, with a bit for each. */
struct chunk {
  uint32_t not_fourth; /* It cannot be byte 4 of an address in the heap. */
  uint32_t not_fifth;
  uint32_t encoded; /* Two bits for each lane that matches. */
};

struct scan_policy {
  bool ignores_padding;
  bool decodes_pointers;
  bool defers_ambiguous;
};

struct marker {
  uintptr_t *top;
  size_t scanned;
  struct pointer_filter filter;
  size_t filter_extent; /* Of the heap that `filter` was computed for. */
  struct scan_policy policy;
  uintptr_t source_offset; /* While a copy is scanned: the original's address minus the copy's. */
  /* State of mark/candidates.c. */
  size_t dense_tag_count; /* Length of the current run of closely spaced tagged candidates. */
  size_t dense_run_end;   /* The value of `scanned` at which that run ends without another. */
  bool has_kept_tag;      /* Set when a tagged or unaligned candidate becomes an edge. */
  /* State of mark/deferred.c. */
  size_t deferred_count;
  uint64_t deferred[DEFERRED_BUFFER_CAPACITY];
  uintptr_t edges[EDGE_CAPACITY + EDGE_HEADROOM]; /* Without tags, but perhaps outside the heap. */
};

/* A black block that is about to be scanned. */
struct found {
  const char *start;
  size_t size;
};

struct marker_loops {
  /* Pushes the edges in `size` readable bytes, which begin at a word, end at a multiple of 16,
   * and are at most a page and 32. */
  void (*scan)(struct marker *marker, const char *bytes, size_t size);
  /* The same for the blocks of a group that have a bit in `blocks`. None is larger than
   * INLINE_BLOCK_LIMIT. */
  void (*scan_group)(struct marker *marker, const struct span *span, size_t group, uint64_t blocks);
  /* Follows edges until none is left, the stack is full, or about `quota` have been followed. */
  void (*trace)(struct marker *marker, size_t quota);
};

extern INTERNAL const struct marker_loops baseline_loops;

/* The best that this processor can run. */
const struct marker_loops *fastest_loops(void);

#endif
