#include "heap/notes.h"

#include <string.h>

#include "heap/side.h"
#include "os/region.h"

uintptr_t notes_origin;

static struct region notes = {.limit = 1024 * GIB};

struct block_note *notes_provide(const uint8_t *states, size_t count) {
  size_t first = side_offset(states);
  if (!region_reserve(&notes, (first + count) * sizeof(struct block_note))) return NULL;
  if (!notes_origin)
    notes_origin = (uintptr_t)notes.base - ((uintptr_t)states - first) * sizeof(struct block_note);
  return memset(note_for_state(states), 0, count * sizeof(struct block_note));
}
