#include "roots/sealed.h"

#include <sys/mman.h>

#include "base/check.h"
#include "os/region.h"
#include "os/seccomp.h"
#include "os/syscall.h"
#include "roots/list.h"

struct opened {
  struct range range;
  int protection;
};

static struct region list = {.limit = GIB};

static bool protect(struct range range, int protection) {
  return SYSCALL(mprotect, range.start, range_size(range), protection) == 0;
}

void sealed_open(struct range range, int protection) {
  struct opened *entry = region_append(&list, sizeof *entry);
  if (!entry) {
    root_list_fail(root_list_no_memory);
  } else if (!seccomp_is_lethal(SYS_mprotect) && protect(range, protection | PROT_READ)) {
    *entry = (struct opened){range, protection};
  } else {
    list.used -= sizeof *entry;
    root_list_doubt("an inaccessible page that holds data could not be read");
  }
}

/* Latest first, so that no step needs more mappings than the process had then. */
void sealed_close_all(void) {
  for (; list.used; list.used -= sizeof(struct opened)) {
    const struct opened *entry = (const struct opened *)(list.base + list.used) - 1;
    CHECK(protect(entry->range, entry->protection));
  }
}
