/* A directed graph in two flat arrays. */
#ifndef GLEANER_REPORT_HEAP_DIGRAPH_H
#define GLEANER_REPORT_HEAP_DIGRAPH_H

#include <glib.h>
#include <stdint.h>

#define NO_VERTEX UINT32_MAX

/* How far a walk prefetches: about as many loads as a processor can have outstanding. */
enum { LOADS_AHEAD = 16 };

/* Vertex v points to targets[starts[v]] up to, but not including, targets[starts[v + 1]]. */
struct digraph {
  uint32_t count;
  uint32_t *starts;
  uint32_t *targets;
};

/* Zeroed, and for g_free. */
void *large_array_new(size_t count, size_t size);

static inline uint32_t *vertices_new(size_t count) {
  return large_array_new(count, sizeof(uint32_t));
}

#endif
