#include "roots/list.h"

#include "heap/unit.h"
#include "os/cpu.h"
#include "os/region.h"

#define KEPT_BETWEEN_CYCLES (256 * KIB)

const char root_list_no_memory[] = "there was no memory to list the roots in";
const char root_list_asynchronous_io[] =
    "the program uses io_uring or kernel AIO, whose pending requests may hold pointers";

static struct region roots = {.limit = 16 * GIB};
static struct region copies = {.limit = 64 * GIB};
static const char *doubt;
static bool is_unusable;
static bool resists_copying;

void root_list_clear(void) {
  region_reset(&roots, KEPT_BETWEEN_CYCLES);
  region_reset(&copies, KEPT_BETWEEN_CYCLES);
  doubt = NULL;
  is_unusable = resists_copying = false;
}

void root_list_note_resists_copying(void) { resists_copying = true; }

void root_list_doubt(const char *reason) {
  if (!doubt) doubt = reason;
}

void root_list_fail(const char *reason) {
  doubt = reason;
  is_unusable = true;
}

static void add(struct range range, enum root_kind kind, bool is_below_stack_pointer) {
  if (range_is_empty(range)) return;
  struct root *last = roots.used ? (struct root *)(roots.base + roots.used) - 1 : NULL;
  if (last && last->range.end == range.start) {
    if (last->kind == kind && last->is_below_stack_pointer == is_below_stack_pointer) {
      last->range.end = range.end;
      return;
    }
    /* An unaligned pointer may lie across the boundary. */
    range.start -= sizeof(uintptr_t);
  }
  struct root *root = region_append(&roots, sizeof *root);
  if (root)
    *root = (struct root){range, kind, is_below_stack_pointer};
  else
    root_list_fail(root_list_no_memory);
}

void root_list_add(struct range range, enum root_kind kind) { add(range, kind, false); }
void root_list_add_below_stack_pointer(struct range range) { add(range, ROOT_ANONYMOUS, true); }

void root_list_visit(struct range range, void *kind) {
  root_list_add(range, *(const enum root_kind *)kind);
}

void *root_list_add_copy(size_t bytes, enum root_kind kind) {
  bytes = align_up(bytes, sizeof(uintptr_t));
  uintptr_t *copy = region_append(&copies, bytes);
  if (!copy) {
    root_list_fail(root_list_no_memory);
    return NULL;
  }
  copy[bytes / sizeof *copy - 1] = 0;
  root_list_add(range_of(copy, bytes), kind);
  return copy;
}

void root_list_add_value(uintptr_t value, enum root_kind kind) {
  if (!heap_covers(value & ADDRESS_MASK)) return;
  uintptr_t *copy = root_list_add_copy(sizeof value, kind);
  if (copy) *copy = value;
}

struct root_set root_list_finish(void) {
  return (struct root_set){(struct root *)roots.base, roots.used / sizeof(struct root), doubt,
                           is_unusable, resists_copying};
}
