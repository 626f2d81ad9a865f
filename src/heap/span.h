/* A span is a run of units that holds blocks of one size class, or one large block. */
#ifndef GLEANER_HEAP_SPAN_H
#define GLEANER_HEAP_SPAN_H

#include "heap/notes.h"
#include "heap/pages.h"
#include "heap/size_class.h"
#include "heap/state.h"
#include "heap/unit.h"
#include "os/region.h"

struct span_list {
  struct span *first;
  struct span *last;
};

struct span {
  /* Constant, except that a large span is resized under the lock of its class. */
  uintptr_t start;
  size_t block_size;
  uint32_t units; /* 0 where no span begins. */
  uint32_t capacity;
  uint8_t *states;
  struct block_note *notes; /* NULL unless spans_keep_notes came first. */
  uint8_t size_class;
  uint64_t serial; /* Tells it from other spans that have been at this address. */

  /* Under the lock of its class. The states that are FREE or SWEPT number `available` plus what
   * remains of a claim. */
  bool is_claimed;
  bool needs_scrub; /* Its unused blocks may hold pointers that the collector left behind. */
  uint32_t available;
  struct span_list *list;
  struct span *previous;
  struct span *next;

  /* The claimant's: the group of states to look at next. */
  uint32_t cursor;

  /* What the program has done to its pages. Set by anyone, without a lock. */
  bool is_altered; /* They need mapping afresh before they serve another span. */
  bool is_guarded; /* Some may fault although the kernel lists them as ordinary. */

  /* The collector's, with the world stopped. */
  bool is_irregular; /* In this cycle, some pages are not plain readable and writable memory. */
  bool has_kept;     /* A block may be BLOCK_KEPT. */
  uint8_t settled_cycles; /* Whole collections in a row that have reached all of its blocks. */
  bool is_presumed;       /* In this cycle, it had no white block left when marking began. */
  bool is_watched;        /* In this cycle, its white LIVE blocks have checksums. */
  bool has_site_states;   /* A block may be RETAINED or OBSERVED. */
  bool has_unconfirmed;   /* In this cycle, it has a white block that may not be reclaimed. */
  _Atomic bool is_grey;
  struct span *next_grey;
  uint16_t *checksums; /* By block; valid for PROBATION and RETAINED. NULL if it has neither. */
};

/* Call before the first span is made. */
void spans_keep_notes(void);
bool spans_have_notes(void);

static inline size_t span_checksum_bytes(const struct span *span) {
  return span->capacity * sizeof *span->checksums;
}

/* These three need pages_lock. A new span's blocks are all FREE and available. */
struct span *span_create(unsigned size_class, size_t units, size_t alignment, bool *is_zero);
void span_destroy(struct span *span, enum run_condition condition);
void span_set_large_length(struct span *span, size_t units);

/* Indexed by the number of a span's first unit. */
extern INTERNAL struct region span_descriptors;

/* The span that holds `address`, or NULL. */
static inline struct span *span_at(uintptr_t address) {
  if (!heap_covers(address)) return NULL;
  uintptr_t start = unit_at(address)->start;
  return start ? (struct span *)span_descriptors.base + unit_number(start) : NULL;
}

/* Spans in order of address, starting from NULL. The heap must be locked. The span just given may
 * have been destroyed. */
struct span *span_after(const struct span *span);

/* Visits each span once, on the members of os/crew.h. The heap must be locked. */
typedef void span_visitor(struct span *span, void *context);
void spans_share_out(span_visitor *visit, void *context);

static inline struct range span_range(const struct span *span) {
  return (struct range){span->start, span->start + span->units * UNIT_BYTES};
}

static inline struct range span_block(const struct span *span, size_t index) {
  uintptr_t start = span->start + index * span->block_size;
  return (struct range){start, start + span->block_size};
}

static inline struct range span_blocks(const struct span *span, size_t group, struct bit_run run) {
  uintptr_t start = span_block(span, group + run.first).start;
  return (struct range){start, start + run.length * span->block_size};
}

/* With the padding, which also covers the unused tail of the span. */
static inline size_t span_state_count(const struct span *span) {
  bool has_tail = span->capacity * span->block_size < span->units * UNIT_BYTES;
  return align_up(span->capacity + has_tail, STATE_GROUP);
}

/* Visits the index of each block whose state, under `mask`, equals `value`. */
typedef void block_visitor(struct span *span, size_t index, void *context);
static inline void span_each_block(struct span *span, uint8_t mask, uint8_t value,
                                   block_visitor *visit, void *context) {
  for (size_t group = 0; group < span->capacity; group += STATE_GROUP)
    for (uint64_t bits = states_matching(span->states + group, mask, value); bits; bits &= bits - 1)
      visit(span, group + lowest_bit(bits), context);
}

/* Moves the span to one end of `list`, or off any list if that is NULL. */
void span_enlist(struct span *span, struct span_list *list, bool at_front);

#endif
