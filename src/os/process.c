#include "os/process.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "os/region.h"
#include "os/seccomp.h"

char **process_first_arguments(void) { return (char **)__libc_stack_end + 1; }

char **process_first_environment(void) {
  return process_first_arguments() + *(const long *)__libc_stack_end + 1;
}

const char *process_variable(const char *name) {
  if (getauxval(AT_SECURE)) return NULL;
  for (char **entry = environ ? environ : process_first_environment(); *entry; entry++) {
    const char *rest = text_after(*entry, name);
    if (rest && *rest == '=') return rest + 1;
  }
  return NULL;
}

static long owner;

/* Nonzero, until the kernel wipes it in a child that has a copy of the memory. It tells vfork from
 * _Fork and a bare clone, which run no fork handlers either. */
static struct region witness = {.limit = PAGE_BYTES};

void process_note_identity(void) {
  owner = SYSCALL(getpid);
  if (witness.mapped) *witness.base = 1;
}

bool process_is_as_noted(void) { return SYSCALL_IF_SAFE(getpid, 0) == owner; }

bool process_owns_its_memory(void) {
  if (witness.mapped && !*witness.base) process_note_identity();
  if (SYSCALL(getpid) != owner) return false;
  if (!witness.mapped && region_reserve(&witness, PAGE_BYTES)) {
    *witness.base = 1;
    SYSCALL_IF_SAFE(madvise, witness.base, PAGE_BYTES, MADV_WIPEONFORK);
  }
  return true;
}
