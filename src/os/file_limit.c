#include "os/file_limit.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/seccomp.h"

static struct rlimit programs_limit;

void file_limit_raise(void) {
  programs_limit = (struct rlimit){0};
  SYSCALL_IF_SAFE(prlimit64, 0, RLIMIT_NOFILE, NULL, &programs_limit);
  if (programs_limit.rlim_cur == programs_limit.rlim_max) return;
  struct rlimit raised = {programs_limit.rlim_max, programs_limit.rlim_max};
  SYSCALL(prlimit64, 0, RLIMIT_NOFILE, &raised, NULL);
}

void file_limit_restore(void) {
  if (programs_limit.rlim_cur != programs_limit.rlim_max)
    SYSCALL(prlimit64, 0, RLIMIT_NOFILE, &programs_limit, NULL);
}

static bool is_expendable(rlim_t descriptor) {
  struct stat status = {0};
  long flags = SYSCALL(fcntl, descriptor, F_GETFL);
  return flags >= 0 && (flags & O_ACCMODE) == O_RDONLY &&
         SYSCALL(newfstatat, descriptor, "", &status, AT_EMPTY_PATH) == 0 &&
         (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode));
}

void file_limit_give_up_some(void) {
  enum { WANTED = 8 };
  struct rlimit files = {0};
  if (SECCOMP_ANY_LETHAL(SYS_prlimit64, SYS_fcntl, SYS_newfstatat, SYS_close)) return;
  SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
  /* Numbers are handed out from the bottom. */
  if (files.rlim_max <= WANTED || SYSCALL(fcntl, files.rlim_max - WANTED, F_GETFD) < 0) return;
  int freed = 0;
  for (rlim_t number = files.rlim_max - 1; number > STDERR_FILENO && freed < WANTED; number--)
    if (is_expendable(number)) freed += SYSCALL(close, number) == 0;
}
