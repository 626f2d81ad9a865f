/* glibc's functions for tuning the allocator and asking about it. The whole heap counts as one
 * arena. */
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

#include "heap/heap.h"
#include "preload/export.h"
#include "runtime/shield.h"
#include "runtime/thread.h"

EXPORT int malloc_trim(size_t padding) {
  (void)padding;
  uint64_t shield = shield_raise();
  bool has_released = heap_trim(this_thread.cache);
  shield_lower(shield);
  return has_released;
}

/* Every setting is about glibc's own design, and is accepted. */
EXPORT int mallopt(int parameter, int value) {
  (void)parameter, (void)value;
  return 1;
}

EXPORT struct mallinfo2 mallinfo2(void) {
  uint64_t shield = shield_raise();
  struct heap_usage usage = heap_usage();
  shield_lower(shield);
  size_t total = max_size(usage.in_spans + usage.idle, usage.owned);
  return (struct mallinfo2){.arena = total,
                            .uordblks = usage.owned,
                            .fordblks = total - usage.owned,
                            .keepcost = usage.idle};
}

/* As in glibc, the numbers wrap. */
EXPORT struct mallinfo mallinfo(void) {
  struct mallinfo2 info = mallinfo2();
  return (struct mallinfo){.arena = (int)info.arena,
                           .uordblks = (int)info.uordblks,
                           .fordblks = (int)info.fordblks,
                           .keepcost = (int)info.keepcost};
}

EXPORT void malloc_stats(void) {
  struct mallinfo2 info = mallinfo2();
  const char *const headings[] = {"Arena 0:", "Total (incl. mmap):"};
  for (size_t i = 0; i < COUNT_OF(headings); i++)
    fprintf(stderr, "%s\nsystem bytes     = %10zu\nin use bytes     = %10zu\n", headings[i],
            info.arena, info.uordblks);
}

EXPORT int malloc_info(int options, FILE *stream) {
  if (options != 0) return errno = EINVAL;
  struct mallinfo2 info = mallinfo2();
  fprintf(stream,
          "<malloc version=\"1\">\n<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
          "<system type=\"current\" size=\"%zu\"/>\n<aspace type=\"total\" size=\"%zu\"/>\n"
          "</malloc>\n",
          info.fordblks, info.arena, info.arena);
  return 0;
}
