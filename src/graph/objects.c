#include "graph/objects.h"

#include "graph/batch.h"
#include "graph/labelled_roots.h"
#include "mark/pointers.h"
#include "sites/recursion.h"

struct listing {
  struct numbers numbers;
  uint64_t last_site;
  uint64_t last_size;
};

static void put_block(struct span *span, size_t index, void *context) {
  struct listing *listing = context;
  struct block block = {span, index};
  uint32_t site = recursion_fold(block_site(block));
  if (site != listing->last_site) batch_add_site(site);
  numbers_put_step(&listing->numbers, &listing->last_site, site);
  numbers_put_step(&listing->numbers, &listing->last_size, block_requested_size(block));
  mark_each_pointer_in_block(block, numbers_put_target, &listing->numbers);
  numbers_put(&listing->numbers, 0);
}

const char *objects_add_records(struct root_set roots, struct root_set collector_roots,
                                const struct world *world, const struct stopped_thread *self,
                                records_sink *sink) {
  static const char no_memory[] = "there was no memory to list its blocks";
  size_t count = numbers_assign();
  const char *failure = count == SIZE_MAX           ? no_memory
                        : count > GRAPH_MOST_BLOCKS ? "it has more than two billion blocks"
                                                    : NULL;
  if (!failure) {
    struct listing listing = {.numbers.sink = sink};
    batch_add(RECORD_GRAPH, &(struct record_graph){count}, sizeof(struct record_graph));
    numbered_each(put_block, &listing);
    numbers_finish(&listing.numbers);
    if (!labelled_roots_add(&listing.numbers, roots, collector_roots, world, self))
      failure = no_memory;
  }
  recursion_forget();
  numbers_release();
  return failure;
}
