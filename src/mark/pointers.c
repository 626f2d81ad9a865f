#include "mark/pointers.h"

#include "mark/worker.h"
#include "os/touched.h"

struct pointer_search {
  pointer_visitor *visit;
  void *context;
};

static void visit_edges(struct worker *worker, void *context) {
  const struct pointer_search *search = context;
  struct marker *marker = &worker->marker;
  for (const uintptr_t *edge = marker->edges; edge < marker->top; edge++)
    if (heap_covers(*edge)) search->visit(*edge, search->context);
  marker->top = marker->edges;
}

void mark_each_pointer(struct range range, pointer_visitor *visit, void *context) {
  worker_reset(worker_number(0));
  worker_scan_pages(worker_number(0), range, visit_edges, &(struct pointer_search){visit, context});
}

static void search_touched(struct range touched, void *context) {
  const struct pointer_search *search = context;
  mark_each_pointer(touched, search->visit, search->context);
}

void mark_each_pointer_in_place(struct range block, pointer_visitor *visit, void *context) {
  struct worker *worker = worker_number(0);
  worker_reset(worker);
  worker->loops->scan(&worker->marker, (const char *)block.start, range_size(block));
  worker->marker.scanned = range_size(block);
  visit_edges(worker, &(struct pointer_search){visit, context});
}

void mark_each_pointer_in_block(struct block block, pointer_visitor *visit, void *context) {
  if (block.span->block_size <= INLINE_BLOCK_LIMIT && !block.span->is_irregular)
    mark_each_pointer_in_place(block_range(block), visit, context);
  else if (block.span->size_class == LARGE_CLASS && !block.span->is_irregular)
    touched_each_for_certain(block_range(block), search_touched,
                             &(struct pointer_search){visit, context});
  else
    mark_each_pointer(block_range(block), visit, context);
}
