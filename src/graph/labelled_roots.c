#include "graph/labelled_roots.h"

#include <limits.h>
#include <link.h>

#include "graph/batch.h"
#include "os/cpu.h"
#include "os/mappings.h"
#include "os/region.h"
#include "os/table.h"
#include "os/thread_locals.h"
#include "roots/memory.h"
#include "sites/modules.h"

#define WORD sizeof(uintptr_t)

enum {
  /* Reading this far past a word completes any address that begins in it, and none that does not.
   */
  OVERHANG = 5,
  /* Past the numbers that sites/ gives, which cannot be asked for while its writer may be stopped.
   */
  FIRST_MODULE = UINT16_MAX + 1,
};

struct thread_memory {
  int tid;
  uintptr_t stack_end; /* Of the mapping. */
  struct range control_block;
};

static struct region threads = {.limit = GIB};
static struct table module_ids = {.memory.limit = GIB}; /* By link map. */

struct labeller {
  struct numbers *numbers;
  struct record_root open; /* The one that numbers now belong to. */
  bool is_open;
  uint64_t last_offset;
  uint32_t next_module;
  int tid; /* Whose thread-local storage is being visited. */
};

static uint32_t module_id(struct labeller *labeller, const struct dl_find_object *object) {
  uint32_t id = (uint32_t)table_get(&module_ids, (uintptr_t)object->dlfo_link_map);
  if (id) return id;
  id = labeller->next_module++;
  table_put(&module_ids, (uintptr_t)object->dlfo_link_map, id); /* Or it is described again. */
  char path[PATH_MAX];
  struct module module = modules_describe(object, path);
  batch_add_module(id, &module);
  return id;
}

static void begin_place(struct labeller *labeller, struct record_root root, uint64_t offset) {
  if (!labeller->is_open || memcmp(&root, &labeller->open, sizeof root) != 0) {
    numbers_finish(labeller->numbers);
    batch_add(RECORD_ROOT, &root, sizeof root);
    labeller->open = root;
    labeller->is_open = true;
    labeller->last_offset = 0;
  }
  numbers_put_step(labeller->numbers, &labeller->last_offset, offset);
}

static void add_place(struct labeller *labeller, struct record_root root, uint64_t offset,
                      struct range range) {
  begin_place(labeller, root, offset);
  mark_each_pointer(range, numbers_put_target, labeller->numbers);
  numbers_put(labeller->numbers, 0);
}

static void add_value(struct labeller *labeller, struct record_root root, uintptr_t address) {
  begin_place(labeller, root, 0);
  numbers_put_target(address, labeller->numbers);
  numbers_put(labeller->numbers, 0);
}

static void note_pointer(uintptr_t address, void *found) {
  (void)address;
  *(bool *)found = true;
}

static bool has_pointer(struct range range) {
  bool found = false;
  mark_each_pointer(range, note_pointer, &found);
  return found;
}

static struct range with_overhang(struct range part, uintptr_t limit) {
  return (struct range){part.start, min_size(part.end + OVERHANG, limit)};
}

/* Each word is a place, since only the command knows where one variable ends. */
static void add_variables(struct labeller *labeller, struct record_root root, uintptr_t origin,
                          struct range part, uintptr_t limit) {
  for (uintptr_t at = align_down(part.start, WORD); at < part.end; at += WORD) {
    struct range word = with_overhang((struct range){at, at + WORD}, limit);
    if (has_pointer(word)) add_place(labeller, root, max_size(at, part.start) - origin, word);
  }
}

/* Says what lies at the start of `part`, and shortens that to where something else begins. */
static struct record_root label_outside_modules(struct range *part) {
  uintptr_t mapping_end = memory_stack_end(part->start);
  struct record_root root = {.kind = RECORD_ROOT_MAPPING, .offset = excess(mapping_end, 1)};
  const struct thread_memory *all = (const void *)threads.base;
  for (size_t i = 0; i < threads.used / sizeof *all; i++) {
    struct range control = all[i].control_block;
    if (range_contains(control, part->start)) {
      part->end = min_size(part->end, control.end);
      return (struct record_root){.kind = RECORD_ROOT_THREAD_DATA, .thread = (uint64_t)all[i].tid};
    }
    if (control.start > part->start) part->end = min_size(part->end, control.start);
    /* The kernel merges a stack with whatever is mapped above it. */
    bool is_beyond = control.end <= part->start && memory_stack_end(control.start) == mapping_end;
    if (mapping_end && all[i].stack_end == mapping_end && !is_beyond)
      root = (struct record_root){.kind = RECORD_ROOT_STACK, .thread = (uint64_t)all[i].tid};
  }
  return root;
}

/* Adds some of `part`, and gives where the rest begins. */
static uintptr_t add_part(struct labeller *labeller, struct range part, uintptr_t limit) {
  struct dl_find_object object;
  if (_dl_find_object((void *)part.start, &object) == 0) {
    part.end = min_size(part.end, align_up((uintptr_t)object.dlfo_map_end, WORD));
    struct record_root root = {.kind = RECORD_ROOT_GLOBAL, .module = module_id(labeller, &object)};
    add_variables(labeller, root, object.dlfo_link_map->l_addr, part, limit);
  } else {
    struct record_root root = label_outside_modules(&part);
    add_place(labeller, root, 0, with_overhang(part, limit));
  }
  return part.end;
}

static void add_memory(struct labeller *labeller, struct range range) {
  for (uintptr_t at = range.start; at < range.end;) {
    struct range page = {at, min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, range.end)};
    at = has_pointer(with_overhang(page, range.end)) ? add_part(labeller, page, range.end)
                                                     : page.end;
  }
}

static void add_thread_locals(const struct dl_find_object *object, uintptr_t start, void *context) {
  struct labeller *labeller = context;
  struct range storage = range_of((void *)start, modules_thread_local_bytes(object));
  if (!has_pointer(storage)) return;
  struct record_root root = {.kind = RECORD_ROOT_THREAD_LOCAL,
                             .module = module_id(labeller, object),
                             .thread = (uint64_t)labeller->tid};
  add_variables(labeller, root, start, storage, storage.end);
}

static bool add_thread(struct labeller *labeller, const struct stopped_thread *thread) {
  struct record_root registers = {.kind = RECORD_ROOT_REGISTERS, .thread = (uint64_t)thread->tid};
  add_place(labeller, registers, 0, thread->registers);
  if (!thread->is_calling) add_place(labeller, registers, 0, thread->vectors);
  /* It may be on a coroutine's stack that nothing else points to. */
  add_value(labeller, registers, thread->stack_pointer);
  labeller->tid = thread->tid;
  thread_locals_each(thread->thread_pointer, add_thread_locals, labeller);
  struct thread_memory *memory = region_append(&threads, sizeof *memory);
  if (memory)
    *memory = (struct thread_memory){thread->tid, memory_stack_end(thread->stack_pointer),
                                     thread_control_block(thread->thread_pointer)};
  return memory;
}

static void add_if_root(struct span *span, size_t index, void *labeller) {
  bool is_kept = span->states[index] == BLOCK_KEPT;
  if (is_kept || site_is_loaders(block_site((struct block){span, index})))
    add_value(labeller,
              (struct record_root){.kind = is_kept ? RECORD_ROOT_KEPT : RECORD_ROOT_LOADER},
              span_block(span, index).start);
}

static void add_ambiguous_root(struct labeller *labeller, const struct root *root) {
  struct record_root record = {.kind = RECORD_ROOT_DERIVED};
  if (root->is_below_stack_pointer) {
    struct range range = root->range;
    record = (struct record_root){.kind = RECORD_ROOT_DEAD_FRAMES,
                                  .thread = label_outside_modules(&range).thread};
  }
  add_place(labeller, record, 0, root->range);
}

static void add_mapping(const struct mapping *mapping, void *unused) {
  (void)unused;
  struct record_mapping record = {mapping->range.start, mapping->range.end};
  batch_add_with_string(RECORD_MAPPING, &record, sizeof record, mapping->path);
}

bool labelled_roots_add(struct numbers *numbers, struct root_set roots,
                        struct root_set collector_roots, const struct world *world,
                        const struct stopped_thread *self) {
  struct labeller labeller = {.numbers = numbers, .next_module = FIRST_MODULE};
  mappings_each(add_mapping, NULL);
  bool is_whole = add_thread(&labeller, self);
  for (size_t i = 0; i < world->count; i++) is_whole &= add_thread(&labeller, &world->threads[i]);
  for (const struct root *root = roots.roots; root < roots.roots + roots.count; root++) {
    if (collector_roots.count && root_is_ambiguous(root)) continue;
    if (root->kind == ROOT_KERNEL)
      add_place(&labeller, (struct record_root){.kind = RECORD_ROOT_KERNEL}, 0, root->range);
    else if (root->kind != ROOT_REGISTERS)
      add_memory(&labeller, root->range);
  }
  for (size_t i = 0; i < collector_roots.count; i++)
    if (root_is_ambiguous(&collector_roots.roots[i]))
      add_ambiguous_root(&labeller, &collector_roots.roots[i]);
  for (struct span *span = NULL; (span = span_after(span));)
    if (span->has_kept || span->notes)
      span_each_block(span, BLOCK_LIVE, BLOCK_LIVE, add_if_root, &labeller);
  numbers_finish(numbers);
  table_clear(&module_ids);
  region_reset(&threads, 0);
  return is_whole;
}
