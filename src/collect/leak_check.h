/* A leak check: the collector's roots and marks, turned into records. It changes no block's state,
 * so it can run at any time, in any mode, and as often as wanted. */
#ifndef GLEANER_COLLECT_LEAK_CHECK_H
#define GLEANER_COLLECT_LEAK_CHECK_H

#include "base/options.h"
#include "graph/numbers.h"
#include "graph/records.h"
#include "world/world.h"

struct leak_check {
  /* What is asked for. */
  enum shown_kinds show;
  bool ignores_doubt;
  /* The calling thread as the program left it, without Gleaner's frames. */
  struct stopped_thread self;
  /* Blocks from before this many forks count as reachable. */
  uint32_t first_generation;
  /* The object graph in place of the leaks. A sink, if any, gets its first records in the pause. */
  bool wants_graph;
  records_sink *graph_sink;
  bool is_collecting; /* The graph may then have roots that only the collector counts. */

  /* What came of it. */
  const char *failure; /* NULL, or why there is no result. */
  struct record_amount lost;
};

/* Unless it fails, leaves the records in the batch (graph/batch.h). From within pause_run_aside. */
void leak_check_run(struct leak_check *check);

#endif
