#include "heap/contents.h"

#include "os/fault.h"
#include "os/touched.h"

struct page_visit {
  range_visitor *visit;
  void *context;
};

void contents_visit_readable_pages(struct range range, range_visitor *visit, void *context) {
  for (uintptr_t at = range.start, end; at < range.end; at = end) {
    end = min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, range.end);
    if (fault_probe((const void *)at)) visit((struct range){at, end}, context);
  }
}

static void visit_touched_range(struct range range, void *context) {
  const struct page_visit *pages = context;
  contents_visit_readable_pages(range, pages->visit, pages->context);
}

void contents_visit_pages(const struct span *span, struct range blocks, range_visitor *visit,
                          void *context) {
  if (span->size_class == LARGE_CLASS && !span->is_irregular)
    touched_each_for_certain(blocks, visit_touched_range, &(struct page_visit){visit, context});
  else
    contents_visit_readable_pages(blocks, visit, context);
}
