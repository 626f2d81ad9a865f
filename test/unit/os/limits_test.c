/* Control groups, on a mock of /proc and /sys. */
#include "os/limits.h"

#include "support/command.h"

static void put(const char *directory, const char *name, const char *content) {
  assert_status(RUN(ARGS("mkdir", "-p", temp_path(directory))), 0);
  write_whole_file(temp_path(formatted("%s/%s", directory, name)), content);
}

static void join(const char *membership) { put("proc/thread-self", "cgroup", membership); }
static size_t headroom(void) { return cgroup_headroom(temp_directory()); }

Test(cgroup, no_files_mean_no_limit) {
  cr_assert_eq(headroom(), SIZE_MAX);
  join("nonsense\n\n0::/gone\n");
  cr_assert_eq(headroom(), SIZE_MAX);
}

Test(cgroup, version_2_takes_the_lower_limit_and_counts_page_cache_as_free) {
  const char *group = "sys/fs/cgroup/a/b";
  join("0::/a/b\n");
  put(group, "memory.max", "max\n");
  put(group, "memory.high", "max\n");
  put(group, "memory.current", "700\n");
  cr_assert_eq(headroom(), SIZE_MAX);
  put(group, "memory.max", "1000\n");
  cr_assert_eq(headroom(), 300);
  put(group, "memory.stat", "anon 600\nfile 99\ninactive_file 20\nactive_file 30\n");
  cr_assert_eq(headroom(), 350);
  put(group, "memory.high", "800\n");
  cr_assert_eq(headroom(), 150);
  put(group, "memory.high", "500\n");
  cr_assert_eq(headroom(), 0);
}

Test(cgroup, a_tighter_group_above_counts) {
  join("0::/a/b\n");
  put("sys/fs/cgroup/a/b", "memory.max", "1000\n");
  put("sys/fs/cgroup/a", "memory.max", "5000\n");
  put("sys/fs/cgroup/a", "memory.current", "4900\n");
  cr_assert_eq(headroom(), 100);
}

Test(cgroup, version_1_is_found_among_other_controllers) {
  const char *group = "sys/fs/cgroup/memory/job";
  join("5:cpu:/memory\n4:blkio,memory:/job\n0::/\n");
  put(group, "memory.limit_in_bytes", "9223372036854771712\n");
  put(group, "memory.usage_in_bytes", "700\n");
  cr_assert_eq(headroom(), SIZE_MAX);
  put(group, "memory.limit_in_bytes", "1000\n");
  put(group, "memory.stat", "active_file 1\ntotal_inactive_file 20\ntotal_active_file 30\n");
  cr_assert_eq(headroom(), 350);
}

Test(cgroup, a_container_sees_its_own_group_at_the_top) {
  join("4:memory:/docker/0123abcd\n");
  put("sys/fs/cgroup/memory", "memory.limit_in_bytes", "1000\n");
  put("sys/fs/cgroup/memory", "memory.usage_in_bytes", "1\n");
  cr_assert_eq(headroom(), 999);
}
