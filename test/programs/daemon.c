/* What servers do to their own process: descriptors, children, namespaces, privileges, sandboxes.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "filter.h"
#include "pausing.h"

/* The status of a scenario that this system does not allow. */
enum { SKIPPED = 77 };

static void next_descriptor_is_its_own(void) {
  int lowest = dup(0);
  close(lowest);
  start_storm();
  while (storm.pauses < 100) EXPECT(dup(0) == lowest && close(lowest) == 0);
  end_storm();
}

static void closes_every_descriptor(void) {
  start_storm();
  while (storm.pauses < 100) closefrom(0);
  end_storm();
  for (int descriptor = 0; descriptor < 100; descriptor++) EXPECT(fcntl(descriptor, F_GETFD) < 0);
}

/* Closing any descriptor of a file would drop the process's locks on it. */
static void keeps_its_file_locks(void) {
  int file = fileno(tmpfile());
  EXPECT(file > 0 && lockf(file, F_LOCK, 0) == 0);
  start_thread(sleep_for_ever, NULL);
  EXPECT(reclaims());
  pid_t child = fork();
  if (child == 0) _exit(lockf(file, F_TEST, 0) == 0);
  expect_success_of(child);
}

static void fill_descriptor_table(rlim_t hard_limit) {
  EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, hard_limit}) == 0);
  while (dup(0) >= 0) continue;
  start_thread(sleep_for_ever, NULL);
}

static void is_at_its_soft_limit(void) {
  fill_descriptor_table(64);
  EXPECT(reclaims() && dup(0) < 0);
}

static void is_at_its_hard_limit(void) {
  fill_descriptor_table(32);
  EXPECT(!reclaims());
  closefrom(16);
  EXPECT(reclaims());
}

static void has_no_stray_child(void) {
  start_storm();
  while (storm.pauses < 100) EXPECT(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
  end_storm();
  EXPECT(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

static void unshare_or_skip(int flags) {
  if (unshare(flags) == 0) return;
  EXPECT(errno != EINVAL);
  exit(SKIPPED);
}

/* The heap is large enough to be marked by several threads. */
static void is_alone_after_each_pause(void) {
  void **list = NULL;
  for (int i = 0; i < 300000; i++) list = memcpy(new_filled(64, 0), &list, sizeof list);
  for (int round = 0; round < 20; round++) {
    EXPECT(gleaner_collect() == 0);
    unshare_or_skip(CLONE_THREAD | CLONE_SIGHAND | CLONE_VM);
  }
  unshare_or_skip(CLONE_NEWUSER | CLONE_NEWNS);
  int mounts = open("/proc/self/ns/mnt", O_RDONLY);
  EXPECT(reclaims() && setns(mounts, CLONE_NEWNS) == 0);
  EXPECT(*list);
}

/* A helper would become the namespace's first process, and take it along when it ended. */
static void makes_a_pid_namespace(void) {
  unshare_or_skip(CLONE_NEWUSER);
  start_thread(sleep_for_ever, NULL);
  unshare_or_skip(CLONE_NEWPID);
  EXPECT(reclaims());
  pid_t child = fork();
  if (child == 0) {
    start_thread(sleep_for_ever, NULL);
    _exit(getpid() == 1 && reclaims() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  expect_success_of(child);
}

static void daemonises(void) {
  int ends[2];
  EXPECT(pipe(ends) == 0 && reclaims());
  if (fork() == 0) {
    EXPECT(daemon(0, 0) == 0);
    alarm(100);
    start_thread(sleep_for_ever, NULL);
    _exit(reclaims() && write(ends[1], "", 1) == 1);
  }
  EXPECT(close(ends[1]) == 0 && read(ends[0], &(char){0}, 1) == 1);
}

/* glibc changes the ids of every thread with the signal that also stops them. */
static void drops_privileges(void) {
  start_thread(sleep_for_ever, NULL);
  start_storm();
  while (storm.pauses < 50) EXPECT(setegid(getegid()) == 0);
  drop_privileges();
  while (storm.pauses < 100) EXPECT(setegid(getegid()) == 0);
  end_storm();
}

/* The current directory has no /proc. */
static void loses_proc_for_a_while(void) {
  if (getuid() != 0) unshare_or_skip(CLONE_NEWUSER);
  int root = open("/", O_RDONLY);
  start_thread(sleep_for_ever, NULL);
  if (chroot(".") != 0) exit(SKIPPED);
  EXPECT(!reclaims() && !reclaims() && current_stats().reclaimed_bytes == 0);
  EXPECT(fchdir(root) == 0 && chroot(".") == 0 && reclaims());
}

/* Each child forbids one call on pain of death, in the midst of collections. */
static void forbids_each_call(void) {
  /* Those that the scenario itself or any allocator needs. */
  static const unsigned needed[] = {SYS_exit_group, SYS_futex, SYS_mmap, SYS_clock_nanosleep};
  for (unsigned number = 0, next = 0; number <= SYS_close_range; number++) {
    for (next = 0; next < COUNT_OF(needed) && needed[next] != number;) next++;
    if (next < COUNT_OF(needed) || (number > SYS_rseq && number < SYS_pidfd_send_signal)) continue;
    pid_t child = fork();
    if (child == 0) {
      start_storm();
      await_pauses(1);
      answer_call_with(number, SECCOMP_RET_KILL_PROCESS);
      gleaner_collect();
      _exit(EXIT_SUCCESS);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child);
    if (status) printf("call %u: status %#x\n", number, status);
  }
}

static void *sleep_long(void *unused) {
  sleep(1000);
  return unused;
}

/* The program never makes this call, but a thread that ptrace has woken from a sleep would. */
static void forbids_restarting(void) {
  answer_call_with(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
  start_thread(sleep_long, NULL);
  collect_times(20);
  EXPECT(reclaims());
}

static void forbids_ptrace_and_clone(void) {
  start_thread(sleep_for_ever, NULL);
  answer_call_with(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
  EXPECT(reclaims());
  answer_call_with(SYS_clone, SECCOMP_RET_TRAP);
  EXPECT(reclaims());
}

/* Should it fall back on the system log, it finds that closed. */
static void cause_a_notice(void) {
  answer_call_with(SYS_socket, SECCOMP_RET_ERRNO | EPERM);
  answer_call_with(SYS_getdents64, SECCOMP_RET_KILL_PROCESS);
  errno = EDOM;
  EXPECT(gleaner_collect() != 0 && errno == EDOM);
}

static void reuses_descriptor_2(void) {
  struct stat status;
  close(STDERR_FILENO);
  EXPECT(open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
  cause_a_notice();
  EXPECT(fstat(STDERR_FILENO, &status) == 0 && status.st_size == 0);
}

/* IS_FULL. Runs cause_a_notice with a standard error that is broken, or that nobody drains. */
static void has_a_bad_pipe(void) {
  int ends[2];
  EXPECT(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
  while (scenario_numbers[0] && write(ends[1], ends, sizeof ends) > 0) continue;
  EXPECT(fcntl(ends[1], F_SETFL, 0) == 0);
  if (!scenario_numbers[0]) close(ends[0]);
  execl("/proc/self/exe", "daemon", "cause_a_notice", NULL);
  exit(EXIT_FAILURE);
}

static void passes_blocks_to_a_deep_plugin(void) {
  void *plugin = dlopen("$ORIGIN/.libs/exchange_plugin.so", RTLD_NOW | RTLD_DEEPBIND);
  EXPECT(plugin);
  char *(*exchange)(char *) = (char *(*)(char *))dlsym(plugin, "plugin_exchange");
  EXPECT(exchange);
  for (int round = 0; round < 3; round++) {
    char *answer = exchange(strdup("question"));
    EXPECT(gleaner_keep(answer) == 0 && reclaims() && strcmp(answer, "question") == 0);
    free(answer);
  }
}

SCENARIO_MAIN(SCENARIO(next_descriptor_is_its_own), SCENARIO(closes_every_descriptor),
              SCENARIO(keeps_its_file_locks), SCENARIO(is_at_its_soft_limit),
              SCENARIO(is_at_its_hard_limit), SCENARIO(has_no_stray_child),
              SCENARIO(is_alone_after_each_pause), SCENARIO(makes_a_pid_namespace),
              SCENARIO(daemonises), SCENARIO(drops_privileges), SCENARIO(loses_proc_for_a_while),
              SCENARIO(forbids_each_call), SCENARIO(forbids_restarting),
              SCENARIO(forbids_ptrace_and_clone), SCENARIO(cause_a_notice),
              SCENARIO(reuses_descriptor_2), SCENARIO(has_a_bad_pipe),
              SCENARIO(passes_blocks_to_a_deep_plugin))
