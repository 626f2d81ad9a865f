#include "report/heap/heap_root.h"

#include "report/spans.h"
#include "report/user_text.h"

static const struct {
  const char *id;
  const char *phrase;
  unsigned rank;
} kinds[RECORD_ROOT_KINDS] = {
    [RECORD_ROOT_GLOBAL] = {"global", "global", 0},
    [RECORD_ROOT_THREAD_LOCAL] = {"thread-local", "thread-local", 0},
    [RECORD_ROOT_THREAD_DATA] = {"thread-data", "thread-specific data", 1},
    [RECORD_ROOT_KEPT] = {"kept", "blocks kept through gleaner.h", 1},
    [RECORD_ROOT_MAPPING] = {"mapping", "mapping", 2},
    [RECORD_ROOT_STACK] = {"stack", "stack", 2},
    [RECORD_ROOT_REGISTERS] = {"registers", "registers", 3},
    [RECORD_ROOT_KERNEL] = {"kernel", "the kernel", 3},
    [RECORD_ROOT_LOADER] = {"loader", "the dynamic loader", 4},
    [RECORD_ROOT_DEAD_FRAMES] = {"dead-frames", "dead stack frames", 4},
    [RECORD_ROOT_DERIVED] = {"derived", "guessed derived pointers", 5},
};

const char *root_kind_id(enum record_root_kind kind) { return kinds[kind].id; }

/* libc's buffers are not cleared, and so are full of pointers that were there before. */
unsigned root_rank(const struct heap_root *root) {
  return kinds[is_libc(root->module) ? RECORD_ROOT_LOADER : root->kind].rank;
}

struct named_mapping {
  struct address_span span;
  const char *path;
};

/* What tells one root from another. */
struct identity {
  uint64_t kind;
  uint64_t thread;
  const void *place; /* a variable, a module or a mapping */
};

struct root_namer {
  const struct image *image;
  GPtrArray *roots;
  GArray *mappings;
  GHashTable *known; /* GBytes of an identity -> struct heap_root */
  struct identity last_identity;
  struct heap_root *last_root;
};

struct root_namer *root_namer_new(const struct image *image, GPtrArray *roots) {
  struct root_namer *namer = g_new(struct root_namer, 1);
  *namer = (struct root_namer){.image = image,
                               .roots = roots,
                               .mappings = g_array_new(FALSE, FALSE, sizeof(struct named_mapping)),
                               .known = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                              (GDestroyNotify)g_bytes_unref, NULL)};
  return namer;
}

void root_namer_free(struct root_namer *namer) {
  g_hash_table_unref(namer->known);
  g_array_unref(namer->mappings);
  g_free(namer);
}

void root_namer_add_mapping(struct root_namer *namer, const struct record *record) {
  struct named_mapping mapping = {{record->mapping->start, record->mapping->end},
                                  record->strings[0]};
  g_array_append_val(namer->mappings, mapping);
}

static void describe_variable(const struct root_namer *namer, struct heap_root *root,
                              GString *label, const struct module *module,
                              const struct symbol *variable) {
  root->name = variable ? symbol_name(variable) : NULL;
  root->module = printable(module_path(module));
  g_string_append_printf(label, " %s", variable ? root->name : "without a symbol");
  if (!variable || root->module != printable(namer->image->executable))
    g_string_append_printf(label, " in %s", base_name(root->module));
}

static void describe_mapping(struct heap_root *root, GString *label,
                             const struct named_mapping *mapping) {
  root->name = *mapping->path ? printable(mapping->path) : NULL;
  if (root->name)
    g_string_append_printf(label, " %s", root->name);
  else
    g_string_printf(label, "anonymous mapping at 0x%" G_GINT64_MODIFIER "x", mapping->span.start);
}

struct heap_root *root_namer_find(struct root_namer *namer, const struct record_root *record,
                                  struct module *module, uint64_t offset) {
  const struct symbol *variable =
      module ? module_variable(module, offset, record->kind == RECORD_ROOT_THREAD_LOCAL) : NULL;
  const struct named_mapping *mapping =
      record->kind == RECORD_ROOT_MAPPING ? spans_find(namer->mappings, offset) : NULL;
  struct identity identity = {record->kind, module ? 0 : record->thread, mapping};
  if (module) identity.place = variable ? (const void *)variable : module;
  if (namer->last_root && !memcmp(&identity, &namer->last_identity, sizeof identity))
    return namer->last_root;

  g_autoptr(GBytes) key = g_bytes_new(&identity, sizeof identity);
  struct heap_root *root = g_hash_table_lookup(namer->known, key);
  if (!root) {
    root = g_new(struct heap_root, 1);
    *root = (struct heap_root){
        .kind = record->kind, .thread = identity.thread, .pid = namer->image->start.moment.pid};
    g_autoptr(GString) label = g_string_new(kinds[record->kind].phrase);
    if (module)
      describe_variable(namer, root, label, module, variable);
    else if (mapping)
      describe_mapping(root, label, mapping);
    else if (root->thread == root->pid)
      g_string_append(label, " of the main thread");
    else if (root->thread)
      g_string_append_printf(label, " of thread %" G_GUINT64_FORMAT, root->thread);
    root->label = printable(label->str);
    g_ptr_array_add(namer->roots, root);
    g_hash_table_insert(namer->known, g_steal_pointer(&key), root);
  }
  namer->last_identity = identity;
  return namer->last_root = root;
}
