#include "report/stack_table.h"

#include <string.h>

#include "heap/size_class.h"
#include "report/amount.h"

struct size_class {
  struct stack stack;
  struct frame frame;
  const struct frame *frames[1];
};

struct stack_table {
  GHashTable *modules; /* build id and path -> struct module */
  struct module *no_module;
  GHashTable *stacks; /* a set of struct stack */
  struct size_class size_classes[LARGE_CLASS + 1];
};

/* The strings of frames are interned, so their addresses stand for them. */
static bool same_place(const struct frame *a, const struct frame *b) {
  return a->module == b->module && a->function == b->function && a->file == b->file &&
         a->line == b->line && (a->line || a->offset == b->offset);
}

static gboolean same_stack(const void *left, const void *right) {
  const struct stack *a = left, *b = right;
  if (a->allocator != b->allocator || a->depth != b->depth) return false;
  for (size_t i = 0; i < a->depth; i++)
    if (!same_place(a->frames[i], b->frames[i])) return false;
  return true;
}

static guint hash_stack(const void *key) {
  enum { FNV_PRIME = 16777619 };
  const struct stack *stack = key;
  guint hash = 0;
  for (size_t i = 0; i < stack->depth; i++) {
    const struct frame *frame = stack->frames[i];
    hash = (hash ^ g_direct_hash(frame->function)) * FNV_PRIME;
    hash = (hash ^ (frame->line ? frame->line : (guint)frame->offset)) * FNV_PRIME;
  }
  return hash;
}

static void free_stack(void *data) {
  struct stack *stack = data;
  g_free((void *)stack->frames);
  g_free(stack);
}

struct stack_table *stack_table_new(void) {
  struct stack_table *table = g_new0(struct stack_table, 1);
  table->modules =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_free);
  table->no_module = module_new(NULL, NULL);
  table->stacks = g_hash_table_new_full(hash_stack, same_stack, free_stack, NULL);
  return table;
}

void stack_table_free(struct stack_table *table) {
  g_hash_table_unref(table->stacks);
  g_hash_table_unref(table->modules);
  module_free(table->no_module);
  g_free(table);
}

struct module *stack_table_module(struct stack_table *table, const struct record *record) {
  g_autofree char *id = g_base64_encode(record->module->build_id, record->module->build_id_size);
  g_autofree char *key = g_strconcat(id, " ", record->strings[0], NULL);
  struct module *module = g_hash_table_lookup(table->modules, key);
  if (!module) {
    module = module_new(record->strings[0], record->module);
    g_hash_table_insert(table->modules, g_steal_pointer(&key), module);
  }
  return module;
}

/* The C++ library's operator new calls malloc; to the user and the peers it is the allocator. */
static bool absorb_operator_new(struct stack *stack, const struct frame *frame) {
  if (!frame->symbol || !frame_is_in_system_library(frame)) return false;
  if (g_str_has_prefix(frame->symbol, "_Znwm"))
    stack->allocator = RECORD_NEW;
  else if (g_str_has_prefix(frame->symbol, "_Znam"))
    stack->allocator = RECORD_NEW_ARRAY;
  else
    return false;
  return true;
}

/* Takes over both. */
static const struct stack *intern(struct stack_table *table, struct stack *stack,
                                  GPtrArray *frames) {
  stack->depth = frames->len;
  stack->frames = (const struct frame **)g_ptr_array_free(frames, FALSE);
  const struct stack *known = g_hash_table_lookup(table->stacks, stack);
  if (known) {
    free_stack(stack);
    return known;
  }
  g_hash_table_add(table->stacks, stack);
  return stack;
}

const struct stack *stack_table_stack(struct stack_table *table, const struct record *record,
                                      GHashTable *modules) {
  if (record->site->typical_size) return stack_table_size_class(table, record->site->typical_size);
  struct stack *stack = g_new0(struct stack, 1);
  stack->allocator = record->site->allocator;
  GPtrArray *frames = g_ptr_array_new();
  for (uint32_t i = 0; i < record->site->frame_count; i++) {
    const struct record_frame *raw = &record->frames[i];
    struct module *module = g_hash_table_lookup(modules, GUINT_TO_POINTER(raw->module));
    const GArray *calls = module_frames(module ? module : table->no_module, raw->offset);
    for (guint j = 0; j < calls->len; j++) {
      struct frame *frame = &g_array_index(calls, struct frame, j);
      if (frames->len || !absorb_operator_new(stack, frame)) g_ptr_array_add(frames, frame);
    }
  }
  return intern(table, stack, frames);
}

static bool same_function(const struct frame *a, const struct frame *b) {
  return a == b || (a->function && a->function == b->function && a->file == b->file &&
                    a->module == b->module);
}

const struct stack *stack_table_folded(struct stack_table *table, const struct stack *stack) {
  GPtrArray *frames = g_ptr_array_new();
  for (size_t at = 0; at < stack->depth;) {
    const struct frame *frame = stack->frames[at];
    g_ptr_array_add(frames, (void *)frame);
    for (at = stack->depth; !same_function(stack->frames[at - 1], frame);) at--;
  }
  return intern(table, g_memdup2(stack, sizeof *stack), frames);
}

const struct stack *stack_table_size_class(struct stack_table *table, uint64_t size) {
  unsigned index = class_of(size);
  struct size_class *class = &table->size_classes[index];
  if (class->stack.depth) return &class->stack;
  g_autoptr(GString) name = g_string_new(index == LARGE_CLASS ? NULL : "up to ");
  if (index == LARGE_CLASS)
    g_string_printf(name, "%zu KiB or more", CLASS_REQUEST_LIMIT / KIB);
  else
    append_count(name, class_block_size(index) - SPARE_BYTES, "byte", "bytes");
  class->frame.function = g_intern_string(name->str);
  class->frames[0] = &class->frame;
  class->stack = (struct stack){RECORD_MALLOC, 1, class->frames, class->frame.function};
  return &class->stack;
}
