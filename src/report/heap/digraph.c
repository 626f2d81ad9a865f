#include "report/heap/digraph.h"

#include <sys/mman.h>

#include "os/cpu.h"

/* With small pages, faults would take most of the time for a large heap. */
void *large_array_new(size_t count, size_t size) {
  char *array = g_malloc0_n(count + 1, size);
  size_t skipped = -(uintptr_t)array % PAGE_BYTES;
  if (count * size >= 2 * HUGE_PAGE_BYTES)
    madvise(array + skipped, count * size - skipped, MADV_HUGEPAGE);
  return array;
}
