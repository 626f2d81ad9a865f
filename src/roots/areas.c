#include "roots/areas.h"

#include <string.h>
#include <sys/mman.h>

#include "heap/pages.h"
#include "os/cpu.h"
#include "os/page_watch.h"
#include "os/process.h"
#include "os/region.h"
#include "roots/dead_stack.h"
#include "roots/list.h"

static struct region areas = {.limit = 4 * GIB};
static struct region paths = {.limit = 16 * GIB};

struct area *areas_first(void) {
  return (struct area *)areas.base;
}
struct area *areas_end(void) {
  return (struct area *)(areas.base + areas.used);
}

static void list_area(const struct mapping *mapping, struct range part, bool is_in_heap) {
  if (range_is_empty(part)) return;
  size_t path_size = mapping->is_shared ? strlen(mapping->path) + 1 : 0;
  char *path = path_size ? region_append(&paths, path_size) : NULL;
  struct area *area = path || !path_size ? region_append(&areas, sizeof *area) : NULL;
  if (!area) {
    root_list_fail(root_list_no_memory);
    return;
  }
  *area = (struct area){
      .mapping = *mapping, .backing = mapping_backing(mapping), .is_in_heap = is_in_heap};
  area->mapping.range = part;
  area->mapping.offset += part.start - mapping->range.start;
  area->mapping.path = path ? memcpy(path, mapping->path, path_size) : "";
}

static bool is_plain(const struct mapping *mapping) {
  return mapping->protection == (PROT_READ | PROT_WRITE) && !mapping->is_shared &&
         (!mapping->inode || page_watch_owns(mapping));
}

/* The kernel may have merged one of ours with a neighbour of the program's. */
static void list_mapping(const struct mapping *mapping, void *unused) {
  (void)unused;
  if (strstr(mapping->path, "[io_uring]") || strstr(mapping->path, "/[aio]"))
    root_list_doubt(root_list_asynchronous_io);
  for (struct range rest = mapping->range; !range_is_empty(rest);) {
    struct range ours = pages_first_mapped_within(rest);
    bool is_heap = !range_is_empty(ours);
    if (!is_heap) ours = region_first_within(rest);
    if (range_is_empty(ours)) ours = (struct range){rest.end, rest.end};
    list_area(mapping, (struct range){rest.start, ours.start}, false);
    if (is_heap && !is_plain(mapping)) list_area(mapping, ours, true);
    rest.start = ours.end;
  }
}

void areas_list(void) {
  areas.used = paths.used = 0;
  if (!mappings_each(list_mapping, NULL)) root_list_fail("/proc/thread-self/maps cannot be read");
}

struct area *area_from(uintptr_t address) {
  struct area *low = areas_first();
  for (size_t count = areas.used / sizeof *low; count;) {
    bool is_before = low[count / 2].mapping.range.end <= address;
    if (is_before) low += count / 2 + 1;
    count = is_before ? count - count / 2 - 1 : count / 2;
  }
  return low;
}

struct area *area_at(uintptr_t address) {
  struct area *area = area_from(address);
  return area < areas_end() && range_contains(area->mapping.range, address) ? area : NULL;
}

/* A stack of libc's lies between a guard and the thread's control block, which with its padding
 * takes less than two pages. */
static bool is_stack_of_libc(const struct area *area, const struct stopped_thread *thread) {
  struct range range = area->mapping.range;
  return area > areas_first() && area[-1].mapping.range.end == range.start &&
         area[-1].mapping.protection == PROT_NONE &&
         thread->stack_pointer < thread->thread_pointer && thread->thread_pointer < range.end &&
         range.end - thread->thread_pointer <= 2 * PAGE_BYTES;
}

void areas_note_thread(const struct stopped_thread *thread) {
  struct area *area = area_at(thread->stack_pointer);
  if (!area || area->is_in_heap || !is_plain(&area->mapping)) return;
  bool is_main = range_contains(area->mapping.range, (uintptr_t)__libc_stack_end);
  struct range frames = {area->mapping.range.start,
                         is_main ? (uintptr_t)__libc_stack_end : thread->thread_pointer};
  bool is_ordinary = (is_main || is_stack_of_libc(area, thread)) && !area->is_claimed &&
                     !is_on_carved_stack(frames, thread->stack_pointer);
  area->is_claimed = true;
  area->lowest_frame =
      is_ordinary ? align_down(thread->stack_pointer - RED_ZONE_BYTES, sizeof(uintptr_t)) : 0;
}
