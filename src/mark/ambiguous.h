/* Following ambiguous references (mark/deferred.h), after all other marking.
 *
 * Each retains its block and everything within GUARANTEED_DEPTH links of it. Beyond that depth it
 * retains everything too, with two exceptions, each of which would otherwise grow without bound:
 *
 *   - The dequeued nodes of a queue. They form a chain whose last node refers to a reachable block
 *     through the same field that links the chain, and to another block at each collection. The
 *     first 4 MiB of such chains are retained. For nodes over 64 KiB, the guaranteed depth is only
 * what makes 4 MiB, and at least two nodes.
 *   - What accidental and adjacent references reach, beyond 16 MiB or an eighth of the reachable
 * data, whichever is more. */
#ifndef GLEANER_MARK_AMBIGUOUS_H
#define GLEANER_MARK_AMBIGUOUS_H

#include "base/bits.h"

enum { MAX_CUT_LINK_COUNT = 8 };

/* What one collection passes to the next; all zero at first. It holds hashes, and no addresses. */
struct queue_history {
  uint64_t ends_hash; /* Of the reachable blocks that long chains ended at; 0 if there were none. */
  /* Where chains were cut, or 0. The block after such a link is soon a node of the queue again, and
   * without this each collection would have to traverse all of the garbage. */
  uint64_t cut_links[MAX_CUT_LINK_COUNT];
  bool is_truncated; /* For either reason, a retained block refers to one that was left white. */
};

struct ambiguous_trace {
  size_t reachable_bytes;
  bool is_partial;               /* Blocks were presumed reachable, so chains may be hidden. */
  struct queue_history *history; /* Updated. */
  size_t retained_bytes;         /* Output. */
};

/* Blackens those blocks. No block may be grey. Returns false if there is no memory; it has then
 * coloured nothing, and the deferred list still leads to all of those blocks. */
bool ambiguous_trace(struct ambiguous_trace *trace);

#endif
