#include "report/heap/object_graph.h"

#include <string.h>

#include "report/heap/progress.h"

static const char damaged[] = "its records are damaged";

/* Where the numbers of a graph are, and what they refer to. */
struct reader {
  struct object_graph *graph;
  struct stack_table *stacks;
  struct root_namer *namer;
  GHashTable *modules;       /* id -> struct module */
  GHashTable *site_origins;  /* id -> origin, for sites that have frames */
  GHashTable *stack_origins; /* struct stack -> origin */
  GHashTable *root_targets;  /* struct heap_root -> GArray of vertices */
  struct stream stream;      /* after the record that `next` is in */
  const uint8_t *next, *end; /* of that record's numbers */
  uint64_t last_target;
  uint64_t number_bytes;
  bool is_damaged;
};

static void *value_at(GHashTable *table, uint64_t id) {
  return g_hash_table_lookup(table, GSIZE_TO_POINTER(id));
}

/* Origins are stored from 1, so that NULL means none. */
static void *origin_of_stack(struct reader *reader, const struct stack *stack) {
  void *origin = g_hash_table_lookup(reader->stack_origins, stack);
  if (origin) return origin;
  g_ptr_array_add(reader->graph->stacks, (void *)stack);
  origin = GUINT_TO_POINTER(reader->graph->stacks->len);
  g_hash_table_insert(reader->stack_origins, (void *)stack, origin);
  return origin;
}

/* Leaves the reader at the start of the last whole graph. */
static bool find_graph(struct reader *reader, struct stream stream, uint64_t *blocks) {
  struct stream open = {0};
  uint64_t open_blocks = 0, bytes = 0;
  for (struct record record; stream_next(&stream, &record);) {
    if (record.type == RECORD_GRAPH) {
      open = stream;
      open_blocks = record.graph->blocks;
      bytes = 0;
    } else if (record.type == RECORD_NUMBERS) {
      bytes += record.numbers->size;
    } else if (record.type == RECORD_CHECKED && open.header) {
      reader->stream = open;
      reader->number_bytes = bytes;
      *blocks = open_blocks;
      open.header = NULL;
    }
  }
  return reader->stream.header;
}

static void define_site(struct reader *reader, const struct record *record) {
  const struct stack *stack = stack_table_stack(reader->stacks, record, reader->modules);
  if (!stack->depth) return;
  g_hash_table_insert(reader->site_origins, GUINT_TO_POINTER(record->site->id),
                      origin_of_stack(reader, stack_table_folded(reader->stacks, stack)));
}

static void read_definitions(struct reader *reader) {
  struct stream stream = reader->stream;
  for (struct record record; stream_next(&stream, &record) && record.type != RECORD_CHECKED;) {
    if (record.type == RECORD_MODULE)
      g_hash_table_insert(reader->modules, GUINT_TO_POINTER(record.module->id),
                          stack_table_module(reader->stacks, &record));
    else if (record.type == RECORD_SITE)
      define_site(reader, &record);
    else if (record.type == RECORD_MAPPING)
      root_namer_add_mapping(reader->namer, &record);
  }
}

/* False at the next root, or the end of the graph. */
static bool has_number(struct reader *reader) {
  while (reader->next == reader->end) {
    struct stream stream = reader->stream;
    struct record record;
    if (!stream_next(&stream, &record) || record.type == RECORD_ROOT ||
        record.type == RECORD_CHECKED)
      return false;
    reader->stream = stream;
    if (record.type != RECORD_NUMBERS) continue;
    reader->next = (const uint8_t *)(record.numbers + 1);
    reader->end = reader->next + record.numbers->size;
  }
  return true;
}

static inline uint64_t take_number(struct reader *reader) {
  if (reader->next != reader->end || has_number(reader)) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && reader->next < reader->end; shift += NUMBER_DIGIT_BITS) {
      uint8_t byte = *reader->next++;
      number |= (uint64_t)(byte & ~NUMBER_CONTINUES) << shift;
      if (byte < NUMBER_CONTINUES) return number;
    }
  }
  reader->is_damaged = true;
  return 0;
}

/* NO_VERTEX after the last pointer of a block or place. */
static inline uint32_t take_target(struct reader *reader) {
  uint64_t number = take_number(reader);
  if (!number) return NO_VERTEX;
  reader->last_target = step_apply(reader->last_target, number - 1);
  if (reader->last_target < reader->graph->blocks) return (uint32_t)reader->last_target;
  reader->is_damaged = true;
  return NO_VERTEX;
}

static void read_blocks(struct reader *reader) {
  struct object_graph *graph = reader->graph;
  uint64_t site = 0, size = 0;
  uint32_t edge = 0;
  void *origin = NULL;
  progress_begin("reading", graph->blocks);
  for (uint32_t block = 0; block < graph->blocks && !reader->is_damaged; block++) {
    uint64_t site_step = take_number(reader), size_step = take_number(reader);
    site = step_apply(site, site_step);
    size = step_apply(size, size_step);
    if (site_step || size_step || !origin) origin = value_at(reader->site_origins, site);
    if (!origin) origin = origin_of_stack(reader, stack_table_size_class(reader->stacks, size));
    graph->origins[block] = GPOINTER_TO_UINT(origin) - 1;
    graph->sizes[block] = size;
    for (uint32_t target; (target = take_target(reader)) != NO_VERTEX;)
      if (target != block) graph->edges.targets[edge++] = target;
    graph->edges.starts[block + 1] = edge;
    progress_at(block);
  }
  reader->is_damaged |= has_number(reader);
}

static void read_root(struct reader *reader, const struct record_root *record) {
  struct module *module = value_at(reader->modules, record->module);
  reader->last_target = 0;
  for (uint64_t offset = 0; !reader->is_damaged && has_number(reader);) {
    offset = step_apply(offset, take_number(reader));
    uint32_t target = take_target(reader);
    if (target == NO_VERTEX) continue;
    struct heap_root *root =
        root_namer_find(reader->namer, record, module, record->offset + offset);
    GArray *targets = g_hash_table_lookup(reader->root_targets, root);
    if (!targets) {
      targets = g_array_new(FALSE, FALSE, sizeof target);
      g_hash_table_insert(reader->root_targets, root, targets);
    }
    for (; target != NO_VERTEX; target = take_target(reader)) g_array_append_val(targets, target);
  }
}

/* So that the same heap gives the same report, wherever it lies. */
static int compare_roots(const void *left, const void *right) {
  const struct heap_root *a = *(struct heap_root *const *)left;
  const struct heap_root *b = *(struct heap_root *const *)right;
  if (root_rank(a) != root_rank(b)) return root_rank(a) < root_rank(b) ? -1 : 1;
  if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
  if (!a->name != !b->name) return a->name ? -1 : 1;
  return strcmp(a->label, b->label);
}

static void link_roots(struct reader *reader) {
  struct object_graph *graph = reader->graph;
  struct digraph *edges = &graph->edges;
  g_ptr_array_sort(graph->roots, compare_roots);
  edges->count = graph->blocks + graph->roots->len + 1;
  edges->starts = g_renew(uint32_t, edges->starts, edges->count + 1);
  uint32_t edge = edges->starts[graph->blocks];
  for (guint i = 0; i < graph->roots->len; i++) {
    const GArray *targets = g_hash_table_lookup(reader->root_targets, graph->roots->pdata[i]);
    memcpy(edges->targets + edge, targets->data, targets->len * sizeof *edges->targets);
    edges->starts[graph->blocks + i + 1] = edge += targets->len;
  }
  for (guint i = 0; i < graph->roots->len; i++) edges->targets[edge++] = graph->blocks + i;
  edges->starts[edges->count] = edge;
}

static const char *read_graph(struct reader *reader, const struct image *image) {
  enum { LEAST_BYTES_PER_BLOCK = 3 };
  struct object_graph *graph = reader->graph;
  uint64_t blocks = 0;
  if (!find_graph(reader, stream_over(image->bytes), &blocks)) return "it did not list its blocks";
  if (blocks > reader->number_bytes / LEAST_BYTES_PER_BLOCK) return damaged;
  if (reader->number_bytes >= UINT32_MAX) return "its list of blocks and pointers exceeds 4 GiB";
  read_definitions(reader);
  graph->blocks = (uint32_t)blocks;
  graph->sizes = large_array_new(blocks, sizeof *graph->sizes);
  graph->origins = vertices_new(blocks);
  graph->edges.starts = vertices_new(blocks + 1);
  /* Each pointer takes a byte or more, and so does the place that a root begins with. */
  graph->edges.targets = vertices_new(reader->number_bytes);
  read_blocks(reader);
  for (struct record record;
       !reader->is_damaged && stream_next(&reader->stream, &record) && record.type == RECORD_ROOT;)
    read_root(reader, record.root);
  if (reader->is_damaged) return damaged;
  link_roots(reader);
  return NULL;
}

const char *object_graph_read(struct object_graph *graph, const struct image *image,
                              struct stack_table *stacks) {
  *graph = (struct object_graph){.stacks = g_ptr_array_new(),
                                 .roots = g_ptr_array_new_with_free_func(g_free)};
  g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) site_origins = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) stack_origins = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) root_targets =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
  struct reader reader = {.graph = graph,
                          .stacks = stacks,
                          .namer = root_namer_new(image, graph->roots),
                          .modules = modules,
                          .site_origins = site_origins,
                          .stack_origins = stack_origins,
                          .root_targets = root_targets};
  const char *failure = read_graph(&reader, image);
  root_namer_free(reader.namer);
  return failure;
}

void object_graph_clear(struct object_graph *graph) {
  g_free(graph->edges.starts);
  g_free(graph->edges.targets);
  g_free(graph->sizes);
  g_free(graph->origins);
  g_ptr_array_unref(graph->stacks);
  g_ptr_array_unref(graph->roots);
}
