#include "graph/batch.h"

#include <string.h>

#include "graph/origin.h"
#include "graph/stream.h"
#include "os/symbols.h"
#include "os/table.h"

_Static_assert(RECORD_NEW_ARRAY < 1 << SITE_ALLOCATOR_BITS, "a site holds any allocator");
_Static_assert((int)RECORD_NO_MODULE == (int)MODULE_NONE, "modules keep their numbers");

/* As much as Linux takes in one write, rounded down. */
static struct region records = {.limit = 2 * GIB - MIB};
static struct table described = {.memory.limit = 8 * GIB};
static bool incomplete;

void batch_clear(void) {
  region_reset(&records, 64 * KIB);
  table_clear(&described);
  incomplete = false;
}

void batch_drop_records(void) { records.used = 0; }

/* Gives the room for the tail, zeroed, or NULL. */
static void *add_with_tail(enum record_type type, const void *fixed, size_t size, size_t tail) {
  size_t total = align_up(sizeof(struct record_header) + size + tail, RECORD_ALIGNMENT);
  struct record_header *header = region_append(&records, total);
  incomplete |= !header;
  if (!header) return NULL;
  memset(header, 0, total);
  *header = (struct record_header){type, (uint32_t)total};
  return (char *)memcpy(header + 1, fixed, size) + size;
}

void batch_add(enum record_type type, const void *fixed, size_t size) {
  add_with_tail(type, fixed, size, 0);
}

static bool is_first_mention(enum record_type type, uint32_t id) {
  uint64_t key = (uint64_t)type << 32 | id;
  if (table_get(&described, key)) return false;
  table_put(&described, key, 1); /* If this fails, a record is repeated, which is allowed. */
  return true;
}

void batch_add_with_string(enum record_type type, const void *fixed, size_t size,
                           const char *tail) {
  size_t tail_size = strlen(tail) + 1;
  char *room = add_with_tail(type, fixed, size, tail_size);
  if (room) memcpy(room, tail, tail_size);
}

void batch_add_module(uint32_t id, const struct module *module) {
  struct record_module record = {id, module->build_id_size, module->load_bias, {0}};
  memcpy(record.build_id, module->build_id, module->build_id_size);
  batch_add_with_string(RECORD_MODULE, &record, sizeof record, module->path);
}

static void add_module(uint32_t id) {
  if (id != MODULE_NONE && is_first_mention(RECORD_MODULE, id))
    batch_add_module(id, sites_module(id));
}

static size_t get_program_frames(uint32_t site, struct site_frame frames[SITE_MAX_FRAMES]) {
  struct range own = symbols_get_own_library();
  size_t depth = site_frames(site, frames);
  size_t shown = 0;
  for (size_t i = 0; i < depth; i++)
    if (!range_contains(own, frames[i].return_address)) frames[shown++] = frames[i];
  return shown;
}

size_t shown_frames(uint32_t site, struct site_frame frames[SITE_MAX_FRAMES]) {
  return origin_typical_size(site) ? 0 : get_program_frames(site, frames);
}

void batch_add_site(uint32_t site) {
  if (!is_first_mention(RECORD_SITE, site)) return;
  if (origin_typical_size(site)) {
    struct record_site sized = {.owner = stream_image(stream_generation()),
                                .id = site,
                                .typical_size = origin_typical_size(site)};
    batch_add(RECORD_SITE, &sized, sizeof sized);
  } else {
    batch_add_stack(site);
  }
}

void batch_add_stack(uint32_t site) {
  static struct site_frame frames[SITE_MAX_FRAMES];
  size_t depth = get_program_frames(site, frames);
  for (size_t i = 0; i < depth; i++) add_module(frames[i].module);
  struct record_site record = {.owner = stream_image(site_generation(site)),
                               .id = site,
                               .allocator = site_allocator(site),
                               .frame_count = (uint32_t)depth};
  struct record_frame *tail =
      add_with_tail(RECORD_SITE, &record, sizeof record, depth * sizeof *tail);
  for (size_t i = 0; tail && i < depth; i++) {
    uint32_t module = frames[i].module;
    uintptr_t bias = module == MODULE_NONE ? 0 : sites_module(module)->load_bias;
    tail[i] = (struct record_frame){.offset = frames[i].return_address - bias, .module = module};
  }
}

struct range batch_records(void) {
  return range_of(records.base, incomplete ? 0 : records.used);
}
