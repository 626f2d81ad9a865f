/* The phases of one collection. */
#ifndef GLEANER_COLLECT_CYCLE_H
#define GLEANER_COLLECT_CYCLE_H

#include "collect/scope.h"
#include "collect/snapshot.h"
#include "heap/sweep.h"

struct cycle {
  /* What is asked for. */
  enum sweep_action action;
  bool tracks_sites;
  bool is_explicit;      /* Sites need no confirmation. */
  size_t failed_request; /* 0, or the size of an allocation for which there was no memory. */
  bool ignores_doubt;
  bool holds_frees;
  bool is_routine;     /* It may be partial. */
  bool wants_snapshot; /* It may be left pending. */

  /* What came of it. Nothing was reclaimed if there is a doubt or a changed block. */
  const char *doubt;
  bool is_pending; /* A twin is marking. No other cycle may run unless that is dismissed. */
  struct findings findings;
  struct sweep_totals totals;
  size_t live_bytes;     /* Reached in the first phase. */
  size_t retained_bytes; /* Reached in the second. */

  /* Its own. */
  enum scope scope;
  struct sweep_plan plan;
  size_t first_in_use;
  size_t earlier_scanned; /* By the last cycle that marked all live data. */
  size_t headroom;
  size_t thread_count;
};

/* Collects and sets the heap's budget, or finishes a cycle that is pending. Gives NULL, or why it
 * could not. From within pause_run_aside. */
const char *cycle_run(struct cycle *cycle);

#endif
