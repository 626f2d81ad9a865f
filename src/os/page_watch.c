#include "os/page_watch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "os/memory.h"
#include "os/seccomp.h"
#include "os/table.h"
#include "os/touched.h"

#define RESTORE_CHUNK_BYTES MIB

/* From Linux 6.3, where vm.memfd_noexec can make it mandatory. */
enum { MEMFD_NOEXEC_SEAL = 8 };

static const char no_memory[] = "there was no memory to copy or map the pages";

/* The first watch, if there is any, is the control: a page that the program does not know. An
 * access to it means that something has populated every mapping, as mlockall or a debugger does. */
static struct region watches = {.limit = 64 * MIB};
static struct region control_page = {.limit = PAGE_BYTES};
static struct table watch_by_inode = {.memory.limit = 64 * MIB};

static struct page_watch *get_first_watch(void) { return (struct page_watch *)watches.base; }
static struct page_watch *get_watches_end(void) {
  return (struct page_watch *)(watches.base + watches.used);
}

struct page_watch_list page_watch_get_all(void) {
  if (!watches.used) return (struct page_watch_list){0};
  return (struct page_watch_list){get_first_watch() + 1,
                                  watches.used / sizeof(struct page_watch) - 1};
}

static struct page_watch *find_watch(const struct mapping *mapping) {
  if (!mapping->inode || mapping->is_shared) return NULL;
  struct page_watch *watch = (struct page_watch *)table_get(&watch_by_inode, mapping->inode);
  return watch && watch->device == mapping->device &&
                 range_contains(watch->range, mapping->range.start)
             ? watch
             : NULL;
}

bool page_watch_owns(const struct mapping *mapping) { return find_watch(mapping); }

static bool is_read_write(const struct mapping *mapping) {
  return mapping->protection == (PROT_READ | PROT_WRITE);
}

static bool drop_page_table_entries(struct range range) {
  /* After mlockall(MCL_FUTURE), a new mapping is populated and locked. */
  return memory_purge(range) ||
         (SYSCALL_IF_SAFE(munlock, range.start, range_size(range)) == 0 && memory_purge(range));
}

struct file_copy {
  long descriptor;
  uintptr_t origin; /* The address that corresponds to offset 0. */
  bool has_failed;
};

static void write_pages(struct range pages, void *context) {
  struct file_copy *copy = context;
  while (!range_is_empty(pages) && !copy->has_failed) {
    long written = SYSCALL(pwrite64, copy->descriptor, pages.start, range_size(pages),
                           pages.start - copy->origin);
    copy->has_failed = written <= 0;
    pages.start += (size_t)written;
  }
}

static bool map_copy(struct page_watch *watch, long descriptor) {
  size_t size = range_size(watch->range);
  struct stat status = {0};
  if (SYSCALL(newfstatat, descriptor, "", &status, AT_EMPTY_PATH) != 0 || !status.st_ino ||
      SYSCALL(ftruncate, descriptor, size) != 0)
    return false;
  watch->device = status.st_dev;
  watch->inode = status.st_ino;
  struct file_copy copy = {descriptor, watch->range.start, false};
  touched_each_for_certain(watch->range, write_pages, &copy);
  if (copy.has_failed || !table_put(&watch_by_inode, watch->inode, (uintptr_t)watch)) return false;
  if (SYSCALL(mmap, watch->range.start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
              descriptor, 0) >= 0)
    return true;
  table_put(&watch_by_inode, watch->inode, 0);
  return false;
}

static const char *add_watch(struct range range) {
  if (SECCOMP_ANY_LETHAL(SYS_memfd_create, SYS_ftruncate, SYS_pwrite64, SYS_mmap, SYS_madvise,
                         SYS_prlimit64))
    return "its seccomp filter forbids memfd_create, ftruncate, pwrite64, mmap, madvise or "
           "prlimit64";
  /* Exceeding the limit would raise SIGXFSZ. */
  struct rlimit file_size = {0};
  SYSCALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &file_size);
  if (file_size.rlim_cur < range_size(range)) return "RLIMIT_FSIZE is too low for a memfd";
  long descriptor = SYSCALL(memfd_create, "gleaner-watch", MFD_CLOEXEC | MEMFD_NOEXEC_SEAL);
  if (descriptor == -EINVAL) descriptor = SYSCALL(memfd_create, "gleaner-watch", MFD_CLOEXEC);
  if (descriptor < 0) return "memfd_create failed";
  struct page_watch *watch = region_append(&watches, sizeof *watch);
  if (watch) *watch = (struct page_watch){.range = range, .is_idle = true};
  bool is_mapped = watch && map_copy(watch, descriptor);
  if (watch && !is_mapped) watches.used -= sizeof *watch;
  SYSCALL(close, descriptor);
  return is_mapped ? NULL : no_memory;
}

static void record_usage(const struct mapping *mapping, struct mapping_usage usage, void *unused) {
  (void)unused;
  struct page_watch *watch = find_watch(mapping);
  if (!watch) return;
  watch->is_accessed |= usage.has_resident_pages;
  /* A page in swap may be a written one, which a reset would lose, or an unused one of the file. */
  watch->is_idle = !usage.has_resident_pages && !usage.has_swapped_pages &&
                   is_read_write(mapping) && range_size(mapping->range) == range_size(watch->range);
}

static void clear_results(void) {
  for (struct page_watch *watch = get_first_watch(); watch < get_watches_end(); watch++)
    watch->is_accessed = watch->is_idle = false;
}

static bool read_results(void) {
  clear_results();
  return mappings_each_with_usage(record_usage, NULL);
}

/* Some sandboxes have an smaps without real figures, so a read of the control must show. */
static const char *add_control(void) {
  if (!region_reserve(&control_page, PAGE_BYTES)) return no_memory;
  struct range range = range_of(control_page.base, PAGE_BYTES);
  const char *failure = add_watch(range);
  if (failure) return failure;
  struct page_watch *control = get_first_watch();
  bool is_idle = drop_page_table_entries(range) && read_results() && control->is_idle;
  (void)*(const volatile char *)range.start;
  if (is_idle && read_results() && control->is_accessed) {
    control->is_idle = true;
    return NULL;
  }
  control->is_idle = false;
  page_watch_remove_unless_idle();
  return "/proc/thread-self/smaps does not show page faults";
}

const char *page_watch_add(struct range range) {
  const char *failure = watches.used ? NULL : add_control();
  return failure ? failure : add_watch(range);
}

const char *page_watch_poll(void) {
  if (!watches.used) return NULL;
  bool is_read = read_results();
  if (is_read && !get_first_watch()->is_accessed) {
    /* The control is all zeros, so a reset loses nothing even if it was swapped out. */
    get_first_watch()->is_idle = true;
    return NULL;
  }
  clear_results();
  return is_read ? "all of its memory was paged in, as by mlockall or a debugger"
                 : "/proc/thread-self/smaps cannot be read";
}

static struct region chunk_buffer = {.limit = RESTORE_CHUNK_BYTES};

static void save_pages(struct range pages, void *chunk) {
  size_t offset = pages.start - ((const struct range *)chunk)->start;
  memcpy(chunk_buffer.base + offset, (const void *)pages.start, range_size(pages));
}

static bool is_zero_page(const char *page) {
  return !*page && memcmp(page, page + 1, PAGE_BYTES - 1) == 0;
}

/* Holes stay holes. chunk_buffer is all zeros before and after. */
static bool restore_chunk(struct range chunk) {
  resident_each(chunk, save_pages, &chunk);
  /* Tested afterwards, so that a page that was swapped out in between is not lost. */
  if (swap_is_in_use()) save_pages(chunk, &chunk);
  bool is_replaced = memory_replace(chunk);
  for (size_t offset = 0; offset < range_size(chunk); offset += PAGE_BYTES) {
    char *page = chunk_buffer.base + offset;
    if (is_zero_page(page)) continue;
    if (is_replaced) memcpy((char *)chunk.start + offset, page, PAGE_BYTES);
    memset(page, 0, PAGE_BYTES);
  }
  return is_replaced;
}

static bool restore_range(struct range range) {
  if (seccomp_is_lethal(SYS_mmap) || !region_reserve(&chunk_buffer, RESTORE_CHUNK_BYTES))
    return false;
  for (uintptr_t at = range.start; at < range.end; at += RESTORE_CHUNK_BYTES)
    if (!restore_chunk((struct range){at, min_size(at + RESTORE_CHUNK_BYTES, range.end)}))
      return false;
  return true;
}

/* The parts of the watches to remove that are still mapped. Freeing may have replaced others. */
static struct region remaining_parts = {.limit = 64 * MIB};

static void list_remaining_part(const struct mapping *mapping, void *is_complete) {
  const struct page_watch *watch = find_watch(mapping);
  if (!watch || watch->is_idle || !is_read_write(mapping)) return;
  struct range *part = region_append(&remaining_parts, sizeof *part);
  if (part)
    *part = mapping->range;
  else
    *(bool *)is_complete = false;
}

static bool has_watch_to_remove(void) {
  for (const struct page_watch *watch = get_first_watch(); watch < get_watches_end(); watch++)
    if (!watch->is_idle) return true;
  return false;
}

const char *page_watch_remove_unless_idle(void) {
  if (!has_watch_to_remove()) return NULL;
  bool is_complete = true;
  remaining_parts.used = 0;
  if (!mappings_each(list_remaining_part, &is_complete)) is_complete = false;
  const struct range *parts = (const struct range *)remaining_parts.base;
  for (size_t i = 0; i < remaining_parts.used / sizeof *parts; i++)
    is_complete &= restore_range(parts[i]);

  table_clear(&watch_by_inode);
  struct page_watch *kept = get_first_watch();
  for (const struct page_watch *watch = kept; watch < get_watches_end(); watch++) {
    if (!watch->is_idle) continue;
    *kept = *watch;
    /* Cannot fail: the table's memory stays mapped, and it held more before. */
    table_put(&watch_by_inode, kept->inode, (uintptr_t)kept);
    kept++;
  }
  watches.used = (size_t)((char *)kept - watches.base);
  return is_complete ? NULL : no_memory;
}

const char *page_watch_reset(void) {
  bool is_reset = true;
  for (const struct page_watch *watch = get_first_watch(); watch < get_watches_end(); watch++)
    is_reset &= drop_page_table_entries(watch->range);
  if (is_reset) return NULL;
  clear_results();
  page_watch_remove_unless_idle();
  return "madvise(MADV_DONTNEED) failed or is forbidden";
}
