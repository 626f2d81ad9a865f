#include "graph/kept.h"

#include <dlfcn.h>

#include "graph/batch.h"
#include "graph/origin.h"
#include "graph/tally.h"
#include "mark/pointers.h"
#include "os/cpu.h"
#include "os/fault.h"

#define WORD sizeof(uintptr_t)

/* Marking has finished, which frees the bit for grey to mean "still reachable". */
enum { STATE_CERTAIN = STATE_UNSCANNED };

static struct region pending = {.limit = 256 * GIB};
static struct tally rows = TALLY_INITIALIZER;
static bool out_of_memory;

static uintptr_t word_at(uintptr_t address) {
  uintptr_t word = 0;
  if (address % WORD == 0) fault_copy(&word, (const void *)address, WORD);
  return word;
}

static bool is_in_module(uintptr_t address) {
  struct dl_find_object object;
  return address >= PAGE_BYTES && _dl_find_object((void *)address, &object) == 0;
}

static bool points_to_vtable(uintptr_t address) {
  uintptr_t table = word_at(address);
  return is_in_module(table) && is_in_module(word_at(table));
}

/* The pointers into a block that Valgrind takes for pointers to its start: past a 64-bit length or
 * the count of new[], to the characters of an old std::string, or to a second base class. */
static bool is_customary_offset(uintptr_t start, size_t size, size_t offset) {
  if (offset % WORD || offset > size) return false;
  size_t first = word_at(start);
  if (offset == WORD && first && (size - WORD) % first == 0) return true;
  size_t capacity = offset == 3 * WORD ? word_at(start + WORD) : 0;
  if (offset == 3 * WORD && first <= capacity && capacity + 1 == size - offset) return true;
  return offset < size && points_to_vtable(start) && points_to_vtable(start + offset);
}

static void make_certain(struct block block) {
  if (!state_is_owned(*block_state(block))) return;
  *block_state(block) |= STATE_CERTAIN;
  uintptr_t *slot = region_append(&pending, sizeof *slot);
  if (slot) *slot = block_range(block).start;
  out_of_memory |= !slot;
}

static void follow(uintptr_t address, void *unused) {
  (void)unused;
  struct block block = block_at(address);
  if (!block.span || (*block_state(block) & STATE_COLOUR) != STATE_REACHED) return;
  uintptr_t start = block_range(block).start;
  if (address == start || is_customary_offset(start, block_requested_size(block), address - start))
    make_certain(block);
}

static void follow_pending(void) {
  while (pending.used) {
    pending.used -= sizeof(uintptr_t);
    mark_each_pointer_in_block(block_at(*(uintptr_t *)(pending.base + pending.used)), follow, NULL);
  }
}

static void follow_if_exempt(struct span *span, size_t index, void *test) {
  site_test *is_exempt = *(site_test **)test;
  if ((span->states[index] & ~STATE_COLOUR) == BLOCK_KEPT ||
      is_exempt(block_site((struct block){span, index})))
    make_certain((struct block){span, index});
}

struct counting {
  enum shown_kinds show;
  struct record_checked *totals;
};

static void count_block(struct span *span, size_t index, void *context) {
  const struct counting *counting = context;
  if (!state_is_owned(span->states[index])) return;
  bool is_certain = span->states[index] & STATE_CERTAIN;
  uint32_t site = block_origin((struct block){span, index});
  size_t size = block_requested_size((struct block){span, index});
  struct record_checked *totals = counting->totals;
  amount_add_block(is_certain ? &totals->still_reachable : &totals->possibly_lost, size);
  if (counting->show >= (is_certain ? SHOW_REACHABLE : SHOW_POSSIBLE))
    out_of_memory |= !tally_add(&rows, (uint64_t)site << 1 | is_certain, size);
}

bool kept_add_records(struct root_set roots, site_test *is_exempt, enum shown_kinds show,
                      struct record_checked *totals) {
  out_of_memory = false;
  for (size_t i = 0; i < roots.count; i++) mark_each_pointer(roots.roots[i].range, follow, NULL);
  follow_pending();
  for (struct span *span = NULL; (span = span_after(span));)
    span_each_block(span, STATE_COLOUR, STATE_REACHED, follow_if_exempt, &is_exempt);
  follow_pending();
  struct counting counting = {show, totals};
  for (struct span *span = NULL; (span = span_after(span));)
    span_each_block(span, STATE_REACHED, STATE_REACHED, count_block, &counting);
  for (size_t i = 0; i < tally_count(&rows); i++) {
    struct tally_row row = tally_rows(&rows)[i];
    struct record_kept record = {(uint32_t)(row.key >> 1),
                                 row.key & 1 ? RECORD_STILL_REACHABLE : RECORD_POSSIBLY_LOST,
                                 row.amount};
    batch_add_site(record.site);
    batch_add(RECORD_KEPT, &record, sizeof record);
  }
  tally_clear(&rows);
  return !out_of_memory;
}
