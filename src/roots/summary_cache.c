#include "roots/summary_cache.h"

#include <string.h>

#include "os/table.h"
#include "roots/code_reader.h"
#include "roots/list.h"

enum { COMPARED_CODE_BYTES = 64 };

/* The cache is emptied between collections when it exceeds this. */
#define MAX_CACHE_BYTES (4 * MIB)

/* Followed by the arrays of `summary`. */
struct cache_entry {
  struct code_summary summary;
  /* dlclose or a just-in-time compiler may replace the code, so each collection compares it. */
  uint8_t code[COMPARED_CODE_BYTES];
  uint64_t validated_collection;
};

static struct region cache_entries = {.limit = GIB};
static struct table cache_by_pc = {.memory.limit = GIB};
static uint64_t collection_number;

void summary_cache_begin_collection(void) {
  collection_number++;
  if (cache_entries.used <= MAX_CACHE_BYTES) return;
  region_reset(&cache_entries, 0);
  table_clear(&cache_by_pc);
}

/* Returns NULL if there is no memory. */
static struct cache_entry *create_cache_entry(uintptr_t pc, struct code_summary summary) {
  size_t exit_bytes = summary.exit_count * sizeof *summary.exits;
  size_t expression_bytes = summary.expression_count * sizeof *summary.expressions;
  struct cache_entry *entry =
      region_append(&cache_entries, sizeof *entry + exit_bytes + expression_bytes);
  if (!entry || !table_put(&cache_by_pc, pc, (uintptr_t)entry)) return NULL;
  char *arrays = (char *)(entry + 1);
  summary.exits = memcpy(arrays, summary.exits, exit_bytes);
  summary.expressions = memcpy(arrays + exit_bytes, summary.expressions, expression_bytes);
  entry->summary = summary;
  return entry;
}

const struct code_summary *summary_cache_find(const struct frame *frame) {
  if (frame->pc == 0) return NULL;
  struct cache_entry *entry = (struct cache_entry *)table_get(&cache_by_pc, frame->pc);
  if (entry && entry->validated_collection == collection_number) return &entry->summary;
  uint8_t code[COMPARED_CODE_BYTES];
  if (!code_reader_copy_code(frame->pc, code, sizeof code)) return NULL;
  if (!entry || memcmp(entry->code, code, sizeof code) != 0) {
    static struct code_summary uncached;
    if (!code_summary_compute(frame, &uncached)) {
      root_list_doubt(root_list_no_memory);
      return NULL;
    }
    entry = create_cache_entry(frame->pc, uncached);
    if (!entry) return &uncached;
  }
  memcpy(entry->code, code, sizeof code);
  entry->validated_collection = collection_number;
  return &entry->summary;
}
