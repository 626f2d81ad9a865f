#include "runtime/own_report.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/options.h"
#include "graph/stream.h"
#include "os/file.h"
#include "os/file_limit.h"
#include "os/notice.h"
#include "os/region.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "os/symbols.h"
#include "os/syscall.h"
#include "runtime/bare_report.h"
#include "runtime/start.h"

#define HELPER_STACK_BYTES (64 * KIB)

/* Out of the way of the numbers that programs choose, and within what select can take. */
enum { PREFERRED_DESCRIPTOR = 1000 };

static int kept_error = -1;

void own_report_start(void) {
  struct rlimit files = {0};
  SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
  size_t lowest = min_size(PREFERRED_DESCRIPTOR, excess(files.rlim_cur, 1));
  kept_error = (int)SYSCALL(fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, lowest);
}

void own_report_after_fork(void) {
  if (notices_can_use(kept_error)) SYSCALL(close, kept_error);
  kept_error = -1;
}

struct job {
  int records;
  int destination;
  char **environment;
  char *inner_stack;
  int status;
};

/* The command is looked for beside the library first, so that it is of the same build. */
static void exec_command(char **environment) {
  static const char *const ways[] = {"../bin", "../../bin", ".." /* from .libs, uninstalled */};
  char *arguments[] = {"gleaner", RECORDS_SUBCOMMAND, NULL};
  const char *library = own_module()->l_name;
  /* The command may have preloaded a link (cli/library.c), and anyone can write beside that. */
  char target[PATH_MAX];
  file_read_link(AT_FDCWD, library, target, sizeof target);
  if (*target == '/') library = target;
  for (size_t i = 0; i < COUNT_OF(ways) && *library == '/'; i++) {
    char storage[PATH_MAX];
    struct text path = text_over(storage, sizeof storage);
    int length = (int)(strrchr(library, '/') - library);
    text_format(&path, "%.*s/%s/gleaner", length, library, ways[i]);
    bool is_uninstalled = strstr(library, "/.libs/");
    if (is_uninstalled == (i == COUNT_OF(ways) - 1))
      SYSCALL(execve, path.bytes, arguments, environment);
  }
  SYSCALL(execve, GLEANER_BINDIR "/gleaner", arguments, environment);
}

static int become_command(void *argument) {
  const struct job *job = argument;
  /* Either may be at a standard number that the program has closed. */
  long records = SYSCALL(fcntl, job->records, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  long destination = SYSCALL(fcntl, job->destination, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (SYSCALL(dup3, records, STDIN_FILENO, 0) >= 0 &&
      SYSCALL(dup3, destination, STDOUT_FILENO, 0) >= 0 &&
      SYSCALL(dup3, destination, STDERR_FILENO, 0) >= 0)
    exec_command(job->environment);
  return EXIT_GLEANER_FAILED;
}

/* Gleaner's own clone would take these helpers for the program's, and distrust later pauses. */
static int start_helper(int (*run)(void *), char *stack, int signal, struct job *job) {
  __typeof__(clone) *libcs_clone = (__typeof__(clone) *)symbols_find_from(libc_module(), "clone");
  return libcs_clone(run, stack, CLONE_VM | CLONE_VFORK | signal, job);
}

/* A child that execs sends SIGCHLD and can be reaped by any wait, so this one stands in between. */
static int supervise_command(void *argument) {
  struct job *job = argument;
  signal_swap_action(SIGCHLD, &(struct kernel_sigaction){0}, NULL);
  int child = start_helper(become_command, job->inner_stack, SIGCHLD, job);
  if (child > 0) SYSCALL(wait4, child, &job->status);
  return 0;
}

static char **environment_without_gleaner(void) {
  static struct region entries = {.limit = 64 * MIB};
  size_t count = 0;
  while (environ && environ[count]) count++;
  if (!region_reserve(&entries, (count + 1) * sizeof(char *))) return NULL;
  char **kept = (char **)entries.base;
  for (size_t i = 0; i < count && environ[i]; i++)
    if (!text_after(environ[i], "LD_PRELOAD=") && !text_after(environ[i], OPTIONS_VARIABLE "="))
      *kept++ = environ[i];
  *kept = NULL;
  return (char **)entries.base;
}

static bool print_by_command(struct range records, int destination) {
  static struct region stacks = {.limit = 2 * HELPER_STACK_BYTES};
  if (getauxval(AT_SECURE) ||
      SECCOMP_ANY_LETHAL(SYS_memfd_create, SYS_writev, SYS_clone, SYS_wait4, SYS_execve) ||
      !region_reserve(&stacks, stacks.limit))
    return false;
  struct job job = {.records = (int)SYSCALL(memfd_create, "gleaner", MFD_CLOEXEC),
                    .destination = destination,
                    .environment = environment_without_gleaner(),
                    .inner_stack = stacks.base + HELPER_STACK_BYTES,
                    .status = -1};
  if (job.records < 0) return false;
  if (stream_write_alone(job.records, records)) {
    int child = start_helper(supervise_command, stacks.base + stacks.limit, 0, &job);
    if (child > 0) SYSCALL(wait4, child, NULL, __WALL);
  }
  SYSCALL(close, job.records);
  return WIFEXITED(job.status) && (!job.status || WEXITSTATUS(job.status) == EXIT_FINDING);
}

static int open_destination(void) {
  const char *log = runtime_options.log;
  if (strcmp(log, "syslog") == 0) return -1;
  int file = *log ? file_open_named(log, O_APPEND) : -1;
  if (file >= 0) return file;
  if (notices_can_use(kept_error)) return (int)SYSCALL(fcntl, kept_error, F_DUPFD_CLOEXEC, 0);
  return notices_can_use(STDERR_FILENO) ? (int)SYSCALL(fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : -1;
}

void own_report_print(struct range records) {
  file_limit_raise();
  int destination = open_destination();
  if (destination < 0) {
    notice("there are findings, but nowhere to print them; set log=FILE");
  } else {
    if (!print_by_command(records, destination)) bare_report_print(records, destination);
    SYSCALL(close, destination);
  }
  file_limit_restore();
}
