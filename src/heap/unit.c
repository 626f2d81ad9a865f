#include "heap/unit.h"

#include "heap/size_class.h"
#include "heap/state.h"
#include "os/cpu.h"
#include "os/memory.h"
#include "os/region.h"

_Alignas(CACHE_LINE_BYTES) struct heap_map heap_map;

static struct region table = {.limit = HEAP_LIMIT_UNITS * sizeof(struct unit)};
static uint8_t absent = BLOCK_ABSENT;

/* The scanner recognises pointers by bytes 4 and 5, so those should be rare in other data. Byte 4
 * never occurs in UTF-8. Byte 5 is as high as it can be between executables (up to 0x65) and the
 * kernel's own choices (from 0x70), so that no integer below six million has the pair. Byte 3
 * starts above byte 5, and above ASCII, so that a misread pointer or Latin-1 word misses a small
 * heap. */
void units_place(void) {
  if (heap_map.base) return;
  uint64_t random = memory_random();
  uintptr_t fifth = 0x66 + (random >> 40) % 8;
  uintptr_t fourth = 0xf5 + (random >> 32) % 6;
  uintptr_t low = 2 * GIB + align_down(random % GIB, HUGE_PAGE_BYTES);
  heap_map.base = fifth << 40 | fourth << 32 | low;
}

bool units_cover(size_t count) {
  if (!region_reserve(&table, count * sizeof(struct unit))) return false;
  heap_map.units = (struct unit *)table.base;
  units_clear(unit_count(), count - unit_count());
  __atomic_store_n(&heap_map.extent, count * UNIT_BYTES, __ATOMIC_RELEASE);
  return true;
}

void units_assign(size_t first, size_t count, struct unit entry) {
  for (size_t i = 0; i < count; i++) heap_map.units[first + i] = entry;
}

void units_clear(size_t first, size_t count) {
  units_assign(
      first, count,
      (struct unit){.states = &absent, .block_size = UINT32_MAX, .size_class = LARGE_CLASS});
}
