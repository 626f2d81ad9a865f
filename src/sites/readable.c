#include "sites/readable.h"

#include <errno.h>

#include "os/seccomp.h"

/* An address farther off than this is taken to be on another stack. */
#define LARGEST_GAP (64 * PAGE_BYTES)

THREAD_LOCAL struct range readable_pages;

/* The kernel copies the mask before it looks at the operation, so an invalid one changes nothing
 * and tells whether the copy worked. Sandboxes that forbid other ways to ask allow this call. */
static bool page_is_readable(uintptr_t page) {
  enum { NO_SUCH_OPERATION = -1 };
  if (page == align_down((uintptr_t)__builtin_frame_address(0), PAGE_BYTES)) return true;
  return page && SYSCALL_IF_SAFE(rt_sigprocmask, NO_SUCH_OPERATION, page, NULL, sizeof(uint64_t)) ==
                     -EINVAL;
}

bool readable_can_probe(void) { return !seccomp_is_lethal(SYS_rt_sigprocmask); }

bool readable_after_asking(uintptr_t address) {
  uintptr_t page = align_down(address, PAGE_BYTES);
  if (!page_is_readable(page)) return false;
  struct range known = readable_pages;
  struct range grown = {page, page + PAGE_BYTES};
  if (page >= known.end && page - known.end <= LARGEST_GAP) {
    while (known.end < page && page_is_readable(known.end)) known.end += PAGE_BYTES;
    if (known.end == page) grown.start = known.start;
  } else if (page < known.start && known.start - page <= LARGEST_GAP) {
    while (grown.end < known.start && page_is_readable(grown.end)) grown.end += PAGE_BYTES;
    if (grown.end == known.start) grown.end = known.end;
  }
  readable_pages = grown;
  return true;
}
