/* The half of the sweep that ends a pause: one vector pass over the states that takes the colour
 * off and decides the fate of white blocks. It does not touch the blocks that it frees; a thread
 * does that when it needs them (heap/claim.h). Needs what heap/probation.h needs. */
#ifndef GLEANER_HEAP_SWEEP_H
#define GLEANER_HEAP_SWEEP_H

#include "heap/block.h"

enum sweep_action {
  SWEEP_KEEP_ALL, /* White blocks that the program owns are LIVE afterwards. */
  SWEEP_WATCH,    /* They go on probation and stay there. */
  SWEEP_RECLAIM,  /* They go on probation, and are reclaimed if they were there already. */
};

struct sweep_plan {
  enum sweep_action action;
  /* Only a sample of the spans, chosen by `round`, has probation. The other white blocks are
   * reclaimed at once. */
  bool is_sampled;
  size_t round;
  bool keeps_held;                  /* Else white HELD blocks are freed, whatever the action. */
  bool is_whole;                    /* Nothing was presumed to be reached. */
  block_visitor *before_reclaiming; /* NULL, or told of each block that has a note. */
};

/* In bytes of whole blocks. */
struct sweep_totals {
  size_t reached;
  size_t reached_held; /* A part of that. */
  size_t released;     /* HELD until now. */
  size_t newly_dead;
  size_t on_probation;
  size_t reclaimed;
  size_t reclaimed_blocks;
  size_t reclaimed_in_class[CLASS_COUNT + 1]; /* Blocks too. */
};

/* Takes the checksums of the blocks that are to go on probation, and so sets each span's
 * `is_watched`. It reads the heap, which the sweep itself does not. */
void sweep_prepare(const struct sweep_plan *plan);

void sweep_finish(const struct sweep_plan *plan, struct sweep_totals *totals);

static inline void sweep(const struct sweep_plan *plan, struct sweep_totals *totals) {
  sweep_prepare(plan);
  sweep_finish(plan, totals);
}

/* Keeps up to `bytes` of what the sweep emptied for reuse, and lets the rest go to the system. */
void sweep_retain(size_t bytes);

#endif
