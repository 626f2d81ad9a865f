#include "os/memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/seccomp.h"
#include "os/syscall.h"

enum huge_pages { HUGE_UNKNOWN, HUGE_ON_REQUEST, HUGE_NOT_OURS_TO_CHOOSE };
static _Atomic enum huge_pages huge_pages;

static long map_with(struct range range, int flags) {
  long result = SYSCALL(mmap, range.start, range_size(range), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  /* The kernel merges neighbouring mappings only if their advice is the same. */
  if (result >= 0 && huge_pages == HUGE_ON_REQUEST)
    SYSCALL_IF_SAFE(madvise, result, range_size(range), MADV_NOHUGEPAGE);
  return result;
}

enum map_result memory_map(struct range range) {
  long result = map_with(range, MAP_FIXED_NOREPLACE);
  if (result == (long)range.start) return MAP_DONE;
  if (result < 0) return result == -EEXIST ? MAP_OCCUPIED : MAP_NO_MEMORY;
  /* Before Linux 4.17 the address was only a hint. */
  SYSCALL_IF_SAFE(munmap, result, range_size(range));
  return MAP_OCCUPIED;
}

bool memory_replace(struct range range) { return map_with(range, MAP_FIXED) >= 0; }

bool memory_unmap(struct range range) {
  return SYSCALL_IF_SAFE(munmap, range.start, range_size(range)) == 0;
}

bool memory_purge(struct range range) {
  return SYSCALL_IF_SAFE(madvise, range.start, range_size(range), MADV_DONTNEED) == 0;
}

bool memory_move(struct range from, struct range to) {
  return SYSCALL_IF_SAFE(mremap, from.start, range_size(from), range_size(to),
                         MREMAP_MAYMOVE | MREMAP_FIXED, to.start) >= 0;
}

void memory_read_huge_page_policy(void) {
  char policy[64];
  file_read(AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/enabled", policy, sizeof policy);
  huge_pages = strstr(policy, "[madvise]") ? HUGE_ON_REQUEST : HUGE_NOT_OURS_TO_CHOOSE;
}

static bool populate_huge(uintptr_t start) {
  if (SYSCALL_IF_SAFE(madvise, start, HUGE_PAGE_BYTES, MADV_HUGEPAGE) != 0) return false;
  *(volatile char *)start = 0;
  SYSCALL_IF_SAFE(madvise, start, HUGE_PAGE_BYTES, MADV_NOHUGEPAGE);
  return true;
}

/* A huge page usually comes ten times as fast as its small pages would. But the kernel may have to
 * compact memory for it, and a virtual machine may have given its free ones back to the host; then
 * it comes six times as slowly. After each slow one, small pages serve for twice as long. */
bool memory_populate_huge(uintptr_t start) {
  enum { SLOW_NS = 1500000, FIRST_REST = 4, LONGEST_REST = 64 };
  static unsigned rest = FIRST_REST;
  static unsigned resting;
  static uint64_t small_pages_ns;
  if (huge_pages != HUGE_ON_REQUEST || seccomp_is_lethal(SYS_clock_gettime)) return false;
  uint64_t began = clock_now_ns();
  if (resting) {
    resting--;
    bool is_done = SYSCALL_IF_SAFE(madvise, start, HUGE_PAGE_BYTES, MADV_POPULATE_WRITE) == 0;
    uint64_t taken = clock_now_ns() - began;
    small_pages_ns = small_pages_ns ? (3 * small_pages_ns + taken) / 4 : taken;
    if (small_pages_ns > 2 * (uint64_t)SLOW_NS) resting = 0;
    return is_done;
  }
  if (!populate_huge(start)) return false;
  bool is_slow = clock_now_ns() - began > max_size(SLOW_NS, 2 * small_pages_ns);
  resting = is_slow ? rest : 0;
  rest = is_slow ? (unsigned)min_size(2 * (size_t)rest, LONGEST_REST) : FIRST_REST;
  return true;
}

bool memory_address_space_is_limited(void) {
  struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
  struct rlimit data = space;
  SYSCALL_IF_SAFE(prlimit64, 0, RLIMIT_AS, NULL, &space);
  SYSCALL_IF_SAFE(prlimit64, 0, RLIMIT_DATA, NULL, &data);
  return space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
}

uint64_t memory_random(void) {
  uint64_t bits = cpu_ticks();
  SYSCALL_IF_SAFE(getrandom, &bits, sizeof bits, GRND_NONBLOCK);
  return bits;
}
