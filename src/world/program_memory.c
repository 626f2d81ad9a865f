#include "world/program_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "os/seccomp.h"

/* Names the thread, not the process, whose first thread may have exited. */
bool program_read(void *to, uintptr_t from, size_t bytes) {
  struct iovec ours = {to, bytes};
  struct iovec theirs = {(void *)from, bytes};
  long copied = SYSCALL_IF_SAFE(process_vm_readv, SYSCALL(gettid), &ours, 1, &theirs, 1);
  if (copied >= 0 || copied == -EFAULT) return copied == (long)bytes;
  memcpy(to, theirs.iov_base, bytes);
  return true;
}

bool program_write(uintptr_t to, const void *from, size_t bytes) {
  /* Reading into the address checks it just as well, and is allowed more widely. */
  return program_read((void *)to, (uintptr_t)from, bytes);
}
