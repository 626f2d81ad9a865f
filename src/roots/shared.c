#include "roots/shared.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "os/residence.h"
#include "os/seccomp.h"
#include "os/syscall.h"
#include "os/task.h"
#include "os/touched.h"
#include "roots/list.h"

/* Reading this much of a file costs less than asking where its holes are. */
#define SMALL_FILE_BYTES (512 * KIB)

/* Reading more than this blindly, in every pause, would look like a hang. */
#define MOST_BLIND_BYTES (4 * GIB)

static bool is_anonymous(const struct mapping *mapping) {
  return text_after(mapping->path, "/dev/zero") || text_after(mapping->path, "[anon");
}

static bool is_the_file(const struct mapping *mapping, const char *path) {
  struct stat status = {0};
  return SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
         status.st_ino == mapping->inode && status.st_dev == mapping->device;
}

/* Every ordinary memfd and System V segment is on one device inside the kernel. */
static bool is_on_shared_memory_device(const struct mapping *mapping) {
  static struct stat sample;
  if (!sample.st_dev && !seccomp_is_lethal(SYS_memfd_create)) {
    long file = SYSCALL(memfd_create, "gleaner", MFD_CLOEXEC);
    if (file < 0) return false;
    SYSCALL(newfstatat, file, "", &sample, AT_EMPTY_PATH);
    SYSCALL(close, file);
  }
  return mapping->device == sample.st_dev;
}

/* Whether its pages live in ordinary shared memory, for which mincore tells the truth. It does not
 * for hugetlbfs, which also backs some memfds and System V segments. */
static bool is_in_shared_memory(const struct mapping *mapping) {
  if (is_anonymous(mapping)) return true;
  if (mapping_backing(mapping) == BACKED_BY_MEMORY) return is_on_shared_memory_device(mapping);
  char directory[PATH_MAX];
  struct text text = text_over(directory, sizeof directory);
  text_append(&text, mapping->path, (size_t)(strrchr(mapping->path, '/') - mapping->path) + 1);
  struct stat status = {0};
  struct statfs system = {0};
  return !seccomp_is_lethal(SYS_statfs) &&
         SYSCALL(newfstatat, AT_FDCWD, directory, &status, 0) == 0 &&
         status.st_dev == mapping->device && SYSCALL(statfs, directory, &system) == 0 &&
         system.f_type == TMPFS_MAGIC;
}

struct search {
  const struct mapping *mapping;
  range_visitor *visit;
  void *context;
  long owner; /* A thread that has the program's descriptors. */
  char path[PATH_MAX];
  bool is_found;
  uintptr_t done; /* The address up to which data has been visited. */
};

static bool try_path(struct search *search) {
  search->is_found = is_the_file(search->mapping, search->path);
  return search->is_found;
}

static bool try_descriptor(int descriptor, int listing, void *context) {
  (void)listing;
  struct search *search = context;
  struct text path = text_over(search->path, sizeof search->path);
  text_format(&path, "/proc/self/task/%ld/fd/%d", search->owner, descriptor);
  return !try_path(search);
}

/* A file that has been deleted may still be open, and root can reach it in any case. */
static bool find_file(struct search *search) {
  struct text path = text_over(search->path, sizeof search->path);
  text_format(&path, "%s", search->mapping->path);
  if (try_path(search)) return true;
  path = text_over(search->path, sizeof search->path);
  text_format(&path, "/proc/self/map_files/%lx-%lx", search->mapping->range.start,
              search->mapping->range.end);
  if (!try_path(search)) file_each_number("/proc/thread-self/fd", try_descriptor, search);
  return search->is_found;
}

/* Runs with descriptors of its own: closing a file among the program's would drop its locks. */
static void visit_extents(void *context) {
  struct search *search = context;
  struct range range = search->mapping->range;
  uintptr_t origin = range.start - search->mapping->offset;
  long file = SYSCALL(openat, AT_FDCWD, search->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return;
  while (search->done < range.end) {
    long data = SYSCALL(lseek, file, search->done - origin, SEEK_DATA);
    if (data == -ENXIO) search->done = range.end;
    long hole = data < 0 ? data : SYSCALL(lseek, file, data, SEEK_HOLE);
    if (hole <= data) break;
    struct range extent = {origin + align_down((uintptr_t)data, PAGE_BYTES),
                           origin + align_up((uintptr_t)hole, PAGE_BYTES)};
    if (ranges_overlap(extent, range))
      search->visit(range_intersection(extent, range), search->context);
    search->done = extent.end;
  }
  SYSCALL(close, file);
}

bool shared_each_with_data(const struct mapping *mapping, range_visitor *visit, void *context) {
  if (residence_can_be_asked() && is_in_shared_memory(mapping)) {
    resident_each(mapping->range, visit, context);
    return true;
  }
  struct search search = {.mapping = mapping,
                          .visit = visit,
                          .context = context,
                          .owner = SYSCALL(gettid),
                          .done = mapping->range.start};
  if (range_size(mapping->range) > SMALL_FILE_BYTES && !seccomp_is_lethal(SYS_lseek) &&
      find_file(&search))
    task_run_with_private_files(visit_extents, &search);
  struct range rest = {search.done, mapping->range.end};
  if (range_size(rest) > MOST_BLIND_BYTES)
    root_list_doubt("a huge writable shared mapping cannot be told from its holes");
  else if (!range_is_empty(rest))
    visit(rest, context);
  return false;
}
