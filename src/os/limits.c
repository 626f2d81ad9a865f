#include "os/limits.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "os/file.h"
#include "os/syscall.h"

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT_FROM ((uint64_t)1 << 60)

struct cgroup_version {
  const char *mount;
  const char *limits[2];
  const char *usage;
  const char *page_cache[2]; /* Keys of memory.stat. */
};

static const struct cgroup_version version_1 = {"/sys/fs/cgroup/memory",
                                                {"memory.limit_in_bytes"},
                                                "memory.usage_in_bytes",
                                                {"total_active_file ", "total_inactive_file "}};
static const struct cgroup_version version_2 = {"/sys/fs/cgroup",
                                                {"memory.max", "memory.high"},
                                                "memory.current",
                                                {"active_file ", "inactive_file "}};

/* UINT64_MAX for "max", or if there is no such file. */
static uint64_t read_number(int directory, const char *name) {
  char content[32];
  const char *cursor = content;
  if (!name || file_read(directory, name, content, sizeof content) <= 0) return UINT64_MAX;
  uint64_t value = text_read_number(&cursor, 10);
  return cursor == content ? UINT64_MAX : value;
}

struct page_cache {
  const struct cgroup_version *version;
  uint64_t bytes;
};

static bool add_page_cache(const char *line, void *context) {
  struct page_cache *cache = context;
  for (size_t i = 0; i < COUNT_OF(cache->version->page_cache); i++) {
    const char *value = text_after(line, cache->version->page_cache[i]);
    if (value) cache->bytes += text_read_number(&value, 10);
  }
  return true;
}

static size_t headroom_of(const char *path, const struct cgroup_version *version) {
  int group = (int)SYSCALL(openat, AT_FDCWD, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (group < 0) return SIZE_MAX;
  size_t headroom = SIZE_MAX;
  uint64_t limit =
      min_size(read_number(group, version->limits[0]), read_number(group, version->limits[1]));
  if (limit < NO_LIMIT_FROM) {
    struct page_cache cache = {version, 0};
    file_each_line(group, "memory.stat", add_page_cache, &cache);
    uint64_t usage = read_number(group, version->usage);
    headroom = excess(limit, usage == UINT64_MAX ? 0 : excess(usage, cache.bytes));
  }
  SYSCALL(close, group);
  return headroom;
}

struct search {
  const char *root;
  size_t headroom;
};

/* "number:controllers:path". In a container the mount often shows only the group itself, at its
 * top; going up through paths that do not exist finds that too. */
static bool on_membership(const char *line, void *context) {
  struct search *search = context;
  const char *controllers = strchr(line, ':');
  const char *group = controllers ? strchr(controllers + 1, ':') : NULL;
  if (!group) return true;
  bool is_unified = group == controllers + 1;
  if (!is_unified && !memmem(controllers, (size_t)(group - controllers), "memory", 6)) return true;
  const struct cgroup_version *version = is_unified ? &version_2 : &version_1;

  char storage[PATH_MAX];
  struct text path = text_over(storage, sizeof storage);
  text_format(&path, "%s%s", search->root, version->mount);
  char *top = storage + path.length;
  text_format(&path, "%s", strcmp(group + 1, "/") == 0 ? "" : group + 1);
  for (char *end = storage + path.length; end; end = strrchr(top, '/')) {
    *end = '\0';
    search->headroom = min_size(search->headroom, headroom_of(storage, version));
  }
  return true;
}

size_t cgroup_headroom(const char *root) {
  char storage[PATH_MAX];
  struct text path = text_over(storage, sizeof storage);
  text_format(&path, "%s/proc/thread-self/cgroup", root);
  struct search search = {root, SIZE_MAX};
  file_each_line(AT_FDCWD, storage, on_membership, &search);
  return search.headroom;
}

unsigned allowed_cpu_count(void) {
  /* The kernel can be built for 8192 at most. */
  uint64_t allowed[8192 / 64] = {0};
  long bytes = SYSCALL(sched_getaffinity, 0, sizeof allowed, allowed);
  int count = 0;
  for (long i = 0; i < bytes / 8; i++) count += __builtin_popcountll(allowed[i]);
  return count > 0 ? (unsigned)count : 1;
}
