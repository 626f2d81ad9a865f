/* A breadth-first traversal lists the blocks with their predecessors, and colours them grey so that
 * they differ from reachable ones. If it finds dequeued nodes, a second traversal treats the excess
 * ones as black, and so still retains whatever has another path to it. */
#include "mark/ambiguous.h"

#include "base/check.h"
#include "mark/deferred.h"
#include "mark/pointers.h"
#include "mark/pool.h"
#include "mark/worker.h"
#include "os/fault.h"
#include "os/table.h"

#define QUEUE_RETAINED_BYTES (4 * MIB)
#define MIN_LIMITED_BYTES (16 * MIB)
#define RETAINED_LIST_BYTES (256 * KIB)
#define NO_INDEX UINT32_MAX

enum { MIN_CUT_DEPTH = 2, LIMITED_SHARE_DIVISOR = 8, PREFETCH_DISTANCE = 8 };

struct node {
  struct reference reference; /* To the block's start. */
  uint32_t predecessor;       /* Index of a node that refers to this one, or NO_INDEX. */
  bool refers_to_reachable;
  bool is_dequeued;
};

static struct region nodes = {.limit = (size_t)NO_INDEX * sizeof(struct node)};
/* From a block's address to its index plus 1, for nodes that deferred references lead to. */
static struct table entry_nodes = {.memory.limit = 64 * GIB};

struct traversal {
  struct marker *marker;
  const struct queue_history *previous;
  struct queue_history *next;
  size_t first_index; /* Earlier nodes belong to an earlier traversal. */
  size_t current_index;
  size_t limited_bytes_left;
  size_t retained_bytes;
  bool has_cuttable_node;
  bool is_out_of_memory;
};

static struct node *get_node(size_t index) { return (struct node *)nodes.base + index; }
static size_t get_node_count(void) { return nodes.used / sizeof(struct node); }

static struct block get_block(const struct node *node) {
  struct block block = block_at(node->reference.address);
  CHECK(block.span);
  return block;
}

static void set_colour(struct block block, uint8_t colour) {
  state_store(block_state(block), (*block_state(block) & ~(unsigned)STATE_COLOUR) | colour);
}

static uint8_t get_colour(struct block block) {
  return block.span ? *block_state(block) & STATE_COLOUR : 0;
}

static bool is_white(struct block block) {
  return block.span && state_is_white(*block_state(block));
}

/* Whether a node of a chain at that depth may be cut. Large nodes qualify sooner. */
static bool is_beyond_guarantee(size_t depth, struct block block) {
  return depth >= GUARANTEED_DEPTH ||
         (depth >= MIN_CUT_DEPTH && depth * block.span->block_size >= QUEUE_RETAINED_BYTES);
}

/* `block` is white. */
static void add_node(struct traversal *traversal, struct block block, unsigned depth,
                     enum reference_kind kind, uint32_t predecessor) {
  size_t size = block.span->block_size;
  if (kind != REFERENCE_UNLIMITED && depth >= GUARANTEED_DEPTH) {
    if (size > traversal->limited_bytes_left) {
      traversal->next->is_truncated = true;
      return;
    }
    traversal->limited_bytes_left -= size;
  }
  struct node *node = region_append(&nodes, sizeof *node);
  if (!node) {
    traversal->is_out_of_memory = true;
    return;
  }
  *node = (struct node){.reference = reference_create(block_range(block).start, depth, kind),
                        .predecessor = predecessor};
  set_colour(block, STATE_COLOUR);
  traversal->retained_bytes += size;
  traversal->has_cuttable_node |= is_beyond_guarantee(depth, block);
}

/* Several references into one chain divide it into segments, which this joins again. */
static void link_entry_node(const struct traversal *traversal, struct block block) {
  size_t number = table_get(&entry_nodes, block_range(block).start);
  if (number && number - 1 != traversal->current_index &&
      get_node(number - 1)->predecessor == NO_INDEX)
    get_node(number - 1)->predecessor = (uint32_t)traversal->current_index;
}

static void visit_adjacent(const struct traversal *traversal, struct reference source,
                           uintptr_t address) {
  uintptr_t start = deferred_find_adjacent(traversal->marker, address);
  size_t depth =
      max_size(source.kind == REFERENCE_ADJACENT ? (size_t)source.depth + ADJACENT_LINK_DEPTH : 0,
               ADJACENT_START_DEPTH);
  if (start && depth < GUARANTEED_DEPTH)
    deferred_add(traversal->marker, reference_create(start, depth, REFERENCE_ADJACENT));
}

static uint64_t hash_link(const struct node *source, uintptr_t target_start) {
  return ((source->reference.address * HASH_MULTIPLIER) ^ target_start) * HASH_MULTIPLIER | 1;
}

static bool has_cut_link(const struct queue_history *history, uint64_t link) {
  for (size_t i = 0; i < MAX_CUT_LINK_COUNT && history->cut_links[i]; i++)
    if (history->cut_links[i] == link) return true;
  return false;
}

static void add_cut_link(struct queue_history *history, uint64_t link) {
  size_t i = 0;
  while (i < MAX_CUT_LINK_COUNT && history->cut_links[i] && history->cut_links[i] != link) i++;
  if (i < MAX_CUT_LINK_COUNT) history->cut_links[i] = link;
}

/* Returns whether an earlier collection cut this link, and if so passes that on to the next. */
static bool renew_cut_link(const struct traversal *traversal, const struct node *source,
                           struct block target) {
  if (!target.span || !is_beyond_guarantee(source->reference.depth + 1U, target)) return false;
  uint64_t link = hash_link(source, block_range(target).start);
  if (!has_cut_link(traversal->previous, link)) return false;
  add_cut_link(traversal->next, link);
  return true;
}

static void visit_pointer(uintptr_t address, void *context) {
  struct traversal *traversal = context;
  struct node *source = get_node(traversal->current_index);
  struct block block = block_at(address);
  if (renew_cut_link(traversal, source, block)) return;
  /* A block with real tagged pointers shows that the one that led here was no accident. */
  if (source->reference.kind == REFERENCE_ACCIDENTAL && traversal->marker->has_kept_tag)
    source->reference.kind = REFERENCE_UNLIMITED;
  if (is_white(block))
    add_node(traversal, block, source->reference.depth + 1U, source->reference.kind,
             (uint32_t)traversal->current_index);
  else if (get_colour(block) == STATE_REACHED)
    source->refers_to_reachable = true;
  else if (get_colour(block) == STATE_COLOUR)
    link_entry_node(traversal, block);
  /* A block's pointer to its own end does not refer to its neighbour. */
  if (!block.span || block_range(block).end - address <= ADJACENT_BYTES)
    if (!block.span || block_range(block).start != source->reference.address)
      visit_adjacent(traversal, source->reference, address);
}

/* Adds the blocks of the deferred references of one kind from `*next_reference` on, and all that
 * they lead to. */
static void trace_references(struct traversal *traversal, size_t *next_reference, bool is_limited) {
  for (size_t end = deferred_flush(traversal->marker); *next_reference < end; ++*next_reference) {
    struct reference reference = deferred_get(*next_reference);
    struct block block = block_at(reference.address);
    if ((reference.kind != REFERENCE_UNLIMITED) != is_limited || !is_white(block)) continue;
    add_node(traversal, block, reference.depth, reference.kind, NO_INDEX);
    if (traversal->is_out_of_memory) return;
    /* Without the entry, a chain is only retained for longer. */
    table_put(&entry_nodes, block_range(block).start, get_node_count());
  }
  for (; traversal->current_index < get_node_count(); traversal->current_index++) {
    size_t ahead = min_size(traversal->current_index + PREFETCH_DISTANCE, get_node_count() - 1);
    __builtin_prefetch((const void *)(uintptr_t)get_node(ahead)->reference.address);
    traversal->marker->has_kept_tag = false;
    mark_each_pointer_in_block(get_block(get_node(traversal->current_index)), visit_pointer,
                               traversal);
  }
}

/* Unlimited references go first, so that no limit applies to what they reach. */
static struct traversal traverse(const struct ambiguous_trace *trace, struct queue_history *next) {
  size_t limited_bytes =
      max_size(MIN_LIMITED_BYTES, trace->reachable_bytes / LIMITED_SHARE_DIVISOR);
  struct traversal traversal = {.marker = &worker_number(0)->marker,
                                .previous = trace->history,
                                .next = next,
                                .first_index = get_node_count(),
                                .current_index = get_node_count(),
                                .limited_bytes_left = limited_bytes};
  size_t next_unlimited = 0;
  size_t next_limited = 0;
  while (!traversal.is_out_of_memory && next_limited < deferred_flush(traversal.marker)) {
    if (next_unlimited < deferred_flush(traversal.marker))
      trace_references(&traversal, &next_unlimited, false);
    else
      trace_references(&traversal, &next_limited, true);
  }
  deferred_flush(traversal.marker);
  /* The deferred list has overflowed into the pool. */
  traversal.is_out_of_memory |= pool_has_work();
  table_clear(&entry_nodes);
  return traversal;
}

/* The start of the reachable block that `node` refers to through a field with which its predecessor
 * refers to `node`, or 0. */
static uintptr_t find_reachable_successor(const struct node *node) {
  struct range range = block_range(get_block(node));
  struct range previous = block_range(get_block(get_node(node->predecessor)));
  size_t size = min_size(range_size(range), range_size(previous));
  for (size_t offset = 0; offset < size; offset += sizeof(uintptr_t)) {
    const uintptr_t *link = (const uintptr_t *)(previous.start + offset);
    const uintptr_t *next = (const uintptr_t *)(range.start + offset);
    if ((!offset || (uintptr_t)link % PAGE_BYTES == 0) && !fault_probe(link)) break;
    if ((!offset || (uintptr_t)next % PAGE_BYTES == 0) && !fault_probe(next)) break;
    if (!range_contains(range, *link & ADDRESS_MASK)) continue;
    struct block successor = block_at(*next & ADDRESS_MASK);
    if (get_colour(successor) == STATE_REACHED) return block_range(successor).start;
  }
  return 0;
}

/* Sets is_dequeued along each chain that ends at a reachable block. Returns the hash of the blocks
 * at which long chains end. */
static uint64_t find_dequeued_nodes(void) {
  uint64_t hash = 0;
  for (size_t last = 0; last < get_node_count(); last++) {
    const struct node *node = get_node(last);
    if (!node->refers_to_reachable || node->predecessor == NO_INDEX) continue;
    uintptr_t successor = find_reachable_successor(node);
    if (!successor) continue;
    size_t length = 0;
    for (size_t index = last; index != NO_INDEX && !get_node(index)->is_dequeued; length++) {
      get_node(index)->is_dequeued = true;
      index = get_node(index)->predecessor;
    }
    if (is_beyond_guarantee(excess(length, 1), get_block(node)))
      hash += successor * HASH_MULTIPLIER;
  }
  return hash;
}

/* Clears is_dequeued on the nodes that are to be retained. Returns whether any other is left. */
static bool select_excess_nodes(void) {
  size_t dequeued_bytes = 0;
  for (struct node *node = get_node(0); node < get_node(get_node_count()); node++) {
    node->is_dequeued &= is_beyond_guarantee(node->reference.depth, get_block(node));
    if (!node->is_dequeued) continue;
    dequeued_bytes += get_block(node).span->block_size;
    node->is_dequeued = dequeued_bytes > QUEUE_RETAINED_BYTES;
  }
  return dequeued_bytes > QUEUE_RETAINED_BYTES;
}

static void record_cut_links(struct queue_history *history) {
  for (const struct node *node = get_node(0); node < get_node(get_node_count()); node++)
    if (node->is_dequeued && node->predecessor != NO_INDEX &&
        !get_node(node->predecessor)->is_dequeued)
      add_cut_link(history, hash_link(get_node(node->predecessor), node->reference.address));
}

/* Leaves only the excess nodes in the list, black, and makes the others white. */
static void prepare_second_traversal(void) {
  struct node *kept = get_node(0);
  for (const struct node *node = kept; node < get_node(get_node_count()); node++) {
    set_colour(get_block(node), node->is_dequeued ? STATE_REACHED : 0);
    if (node->is_dequeued) *kept++ = *node;
  }
  nodes.used = (size_t)((char *)kept - nodes.base);
}

static void set_final_colours(const struct traversal *traversal) {
  for (size_t index = 0; index < get_node_count(); index++) {
    struct block block = get_block(get_node(index));
    bool is_retained = index >= traversal->first_index && !traversal->is_out_of_memory;
    set_colour(block, is_retained ? STATE_REACHED : 0);
  }
}

static bool trace_deferred_list(struct ambiguous_trace *trace, size_t reference_count,
                                struct queue_history *next) {
  struct traversal traversal = traverse(trace, next);
  uint64_t ends_hash =
      traversal.has_cuttable_node && !traversal.is_out_of_memory ? find_dequeued_nodes() : 0;
  uint64_t previous_hash = trace->history->ends_hash;
  if (ends_hash) next->ends_hash = ends_hash;
  if (ends_hash && previous_hash && ends_hash != previous_hash && select_excess_nodes()) {
    record_cut_links(next);
    prepare_second_traversal();
    deferred_truncate(reference_count);
    traversal = traverse(trace, next);
  }
  set_final_colours(&traversal);
  if (traversal.first_index) nodes.used = nodes.mapped; /* The first traversal used more. */
  region_reset(&nodes, RETAINED_LIST_BYTES);
  trace->retained_bytes = traversal.is_out_of_memory ? 0 : traversal.retained_bytes;
  return !traversal.is_out_of_memory;
}

bool ambiguous_trace(struct ambiguous_trace *trace) {
  size_t reference_count = 0;
  for (unsigned i = 0; i < workers_get_count(); i++)
    reference_count = deferred_flush(&worker_number(i)->marker);
  /* The deferred list has overflowed into the pool. */
  if (pool_has_work()) return false;
  struct queue_history next = trace->is_partial ? *trace->history : (struct queue_history){0};
  bool has_traced = !reference_count || trace_deferred_list(trace, reference_count, &next);
  next.is_truncated |= next.cut_links[0] != 0;
  *trace->history = next;
  return has_traced;
}
