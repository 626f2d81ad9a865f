#include "os/mappings.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "os/file.h"
#include "os/syscall.h"

static uint64_t field(const char **cursor, unsigned base) {
  uint64_t value = text_read_number(cursor, base);
  if (**cursor) ++*cursor;
  return value;
}

/* "start-end rwxp offset major:minor inode path". False for any other line. */
static bool parse(const char *line, struct mapping *mapping) {
  uintptr_t start = text_read_number(&line, 16);
  if (*line++ != '-') return false;
  mapping->range = (struct range){start, field(&line, 16)};
  if (strnlen(line, 4) < 4) return false;
  mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                        (line[2] == 'x' ? PROT_EXEC : 0);
  mapping->is_shared = line[3] == 's';
  line += 4;
  mapping->offset = field(&line, 16);
  unsigned major_number = (unsigned)field(&line, 16);
  mapping->device = makedev(major_number, (unsigned)field(&line, 16));
  mapping->inode = field(&line, 10);
  while (*line == ' ') line++;
  mapping->path = line;
  return true;
}

struct walk {
  mapping_visitor *visit;
  usage_visitor *visit_usage;
  void *context;
  size_t count;
  struct mapping mapping;
  struct mapping_usage usage;
};

static bool on_maps_line(const char *line, void *context) {
  struct walk *walk = context;
  if (!parse(line, &walk->mapping)) {
    walk->count = 0;
    return false;
  }
  walk->count++;
  walk->visit(&walk->mapping, walk->context);
  return true;
}

/* thread-self, because once the main thread has ended, self lists nothing. */
bool mappings_each(mapping_visitor *visit, void *context) {
  struct walk walk = {.visit = visit, .context = context};
  return file_each_line(AT_FDCWD, "/proc/thread-self/maps", on_maps_line, &walk) == 0 && walk.count;
}

static bool on_smaps_line(const char *line, void *context) {
  struct walk *walk = context;
  const char *value;
  if ((value = text_after(line, "Anonymous:"))) {
    walk->usage.has_anonymous_pages = text_read_number(&value, 10) > 0;
  } else if ((value = text_after(line, "Private_Hugetlb:")) ||
             (value = text_after(line, "Shared_Hugetlb:"))) {
    walk->usage.has_anonymous_pages |= text_read_number(&value, 10) > 0;
  } else if ((value = text_after(line, "Referenced:"))) {
    walk->usage.referenced_bytes = text_read_number(&value, 10) * KIB;
  } else if ((value = text_after(line, "Rss:"))) {
    walk->usage.has_resident_pages = text_read_number(&value, 10) > 0;
  } else if ((value = text_after(line, "Swap:"))) {
    walk->usage.has_swapped_pages = text_read_number(&value, 10) > 0;
  } else if ((value = text_after(line, "VmFlags:"))) { /* The last that is of use. */
    walk->usage.is_wiped_on_fork = strstr(value, " wf");
    walk->mapping.path = "";
    walk->count++;
    walk->visit_usage(&walk->mapping, walk->usage, walk->context);
  } else {
    parse(line, &walk->mapping);
  }
  return true;
}

bool mappings_each_with_usage(usage_visitor *visit, void *context) {
  struct walk walk = {.visit_usage = visit, .context = context};
  return file_each_line(AT_FDCWD, "/proc/thread-self/smaps", on_smaps_line, &walk) == 0 &&
         walk.count;
}

static bool starts_with_any(const char *path, const char *const *prefixes) {
  for (; *prefixes; prefixes++)
    if (text_after(path, *prefixes)) return true;
  return false;
}

#define STARTS_WITH(path, ...) starts_with_any(path, (const char *const[]){__VA_ARGS__, NULL})

/* A device node can be made anywhere, and a file system mounted under /dev. */
static enum mapping_backing backing_by_type(const struct mapping *mapping,
                                            enum mapping_backing if_unknown) {
  struct stat status = {0};
  if (SYSCALL(newfstatat, AT_FDCWD, mapping->path, &status, AT_STATX_DONT_SYNC) != 0 ||
      status.st_ino != mapping->inode)
    return if_unknown;
  return S_ISREG(status.st_mode) ? BACKED_BY_FILE : BACKED_BY_DEVICE;
}

enum mapping_backing mapping_backing(const struct mapping *mapping) {
  const char *path = mapping->path;
  if (!*path || STARTS_WITH(path, "[heap]", "[stack", "[anon", "/dev/zero"))
    return mapping->is_shared ? BACKED_BY_MEMORY : BACKED_BY_NOTHING;
  if (STARTS_WITH(path, "/SYSV", "/memfd:", "/secretmem")) return BACKED_BY_MEMORY;
  if (STARTS_WITH(path, "/dev/shm/", "/dev/hugepages")) return BACKED_BY_FILE;
  if (STARTS_WITH(path, "/dev/")) return backing_by_type(mapping, BACKED_BY_DEVICE);
  if (*path != '/' || STARTS_WITH(path, "/sys/", "/proc/", "/dmabuf", "/drm mm object"))
    return BACKED_BY_DEVICE;
  return mapping->is_shared ? backing_by_type(mapping, BACKED_BY_FILE) : BACKED_BY_FILE;
}
