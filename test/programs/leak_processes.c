/* Ways to end, fork and start other programs. test/system/leak_mode_test.c has the answers. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc, cert-env33-c, bugprone-signal-handler, cert-sig30-c,
// cert-msc54-cpp)
#include <argp.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "leak_case.h"

static char *self;
static void *volatile global;
static sem_t ready;

static SEPARATE void lose_far_down(void) {
  char distance[8192] = "";
  lose_and_litter(10);
  ESCAPE(distance);
}

static void by_return(void) {
  printf("unflushed");
  lose_and_litter(10);
}

static void by_exit_at_once(void) {
  lose_and_litter(10);
  _Exit(0);
}

static void drop_global(void) { global = NULL; }

static void by_quick_exit(void) {
  global = obtain(10);
  at_quick_exit(drop_global);
  quick_exit(0);
}

static int drops_in_destructor;

__attribute__((destructor)) static void destructor(void) {
  if (drops_in_destructor) drop_global();
}

static void in_destructor(void) {
  global = obtain(10);
  drops_in_destructor = 1;
}

static void *outlive_main(void *main_thread) {
  pthread_join((pthread_t)main_thread, NULL);
  return NULL;
}

static void by_last_thread(void) {
  lose_and_litter(10);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, outlive_main, (void *)pthread_self()) == 0);
  pthread_exit(NULL);
}

static void *litter_last(void *main_thread) {
  outlive_main(main_thread);
  lose_and_litter(10);
  return NULL;
}

static void in_last_thread(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, litter_last, (void *)pthread_self()) == 0);
  pthread_exit(NULL);
}

static void *exit_with_the_rest(void *barrier) {
  pthread_barrier_wait(barrier);
  exit(0);
}

static void by_threads_at_once(void) {
  static pthread_barrier_t barrier;
  pthread_t threads[2];
  lose_far_down();
  pthread_barrier_init(&barrier, NULL, 3);
  for (int i = 0; i < 2; i++)
    REQUIRE(pthread_create(&threads[i], NULL, exit_with_the_rest, &barrier) == 0);
  pthread_barrier_wait(&barrier);
}

static void by_exit_within_libc(void) {
  static void (*volatile might_return)(int, const char *, ...) = errx;
  void *held = obtain(100);
  lose_far_down();
  might_return(0, "done");
  free(held);
}

/* Only a frame of libc's points to the parser's storage. */
static void by_argp(void) {
  argp_parse(NULL, 2, (char *[]){"name", "--unknown", NULL}, 0, NULL, NULL);
}

static void by_system_call(void) {
  lose_far_down();
  syscall(SYS_exit_group, 0);
}

static void *read_for_ever(void *stream) {
  flockfile(stream);
  sem_post(&ready);
  return fgetc(stream) ? NULL : stream;
}

static void beside_a_reading_thread(void) {
  int ends[2];
  pthread_t thread;
  sem_init(&ready, 0, 0);
  REQUIRE(pipe(ends) == 0 && !pthread_create(&thread, NULL, read_for_ever, fdopen(ends[0], "r")));
  sem_wait(&ready);
  by_return();
}

static void as_another_user(void) {
  REQUIRE(getuid() ? prctl(PR_SET_DUMPABLE, 0) == 0 : setuid(65534) == 0);
  lose_and_litter(10);
}

static void forbidden_to_open(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_openat, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static void with_failure(void) {
  lose_and_litter(10);
  exit(3);
}

static void having_closed_and_moved(void) {
  lose_and_litter(10);
  REQUIRE(chdir("/") == 0);
  fclose(stderr);
}

static void out_of_descriptors(void) {
  lose_and_litter(10);
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = 32;
  setrlimit(RLIMIT_NOFILE, &files);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
}

static void out_of_descriptors_for_good(void) {
  REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
  out_of_descriptors();
}

static void by_sigterm(void) {
  struct sigaction action;
  REQUIRE(sigaction(SIGTERM, NULL, &action) == 0);
  REQUIRE(action.sa_handler == SIG_DFL && action.sa_flags == 0);
  lose_far_down();
  raise(SIGTERM);
}

static void raise_again(int number) { raise(number); }

static void by_sigint_after_restoring_default(void) {
  signal(SIGINT, raise_again);
  REQUIRE(signal(SIGINT, SIG_DFL) == raise_again && signal(SIGINT, SIG_DFL) == SIG_DFL);
  lose_far_down();
  raise(SIGINT);
}

static void by_one_shot_handler(void) {
  struct sigaction action = {.sa_handler = raise_again, .sa_flags = (int)SA_RESETHAND};
  REQUIRE(sigaction(SIGTERM, &action, NULL) == 0 && sigaction(SIGTERM, NULL, &action) == 0);
  REQUIRE(action.sa_handler == raise_again && !(action.sa_flags & SA_SIGINFO));
  lose_far_down();
  raise(SIGTERM);
}

static void send_sigterm_soon(void) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM};
  REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000000}, NULL);
}

/* Blocks of these sizes keep the allocator in its slow paths, under its locks. */
static void allocate_until_sigterm(void) {
  lose_far_down();
  send_sigterm_soon();
  static void *blocks[256];
  for (size_t i = 0;; i++) {
    void **slot = &blocks[i * 7 % 256];
    free(*slot);
    *slot = malloc(i % 3 ? 100U << i % 8 : 1 << 20);
  }
}

static void exit_in_handler(int number) { _exit(number != SIGTERM); }

static void allocate_until_handler_exits(void) {
  signal(SIGTERM, exit_in_handler);
  allocate_until_sigterm();
}

static void await(pid_t child) {
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void inherited_and_own(void) {
  lose_far_down();
  for (int i = 0; i < 3; i++) {
    pid_t child = fork();
    if (!child) {
      lose_and_litter(100);
      exit(0);
    }
    await(child);
  }
}

static void lost_only_by_a_child(void) {
  global = obtain(10);
  pid_t child = fork();
  if (child) await(child);
  if (!child) global = NULL;
}

static void inherited_only(void) {
  lose_far_down();
  pid_t child = fork();
  if (child) await(child);
}

static void after_exit_in_vfork_child(void) {
  pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (!child) exit(0);   // NOLINT(clang-analyzer-unix.Vfork): as some programs do.
  await(child);
  lose_and_litter(10);
}

static void in_child_without_handlers(void) {
  pid_t child = _Fork();
  if (child) await(child);
  if (!child) lose_and_litter(10);
}

static void *do_nothing(void *argument) { return argument; }

static void without_handlers_after_threads(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && !pthread_join(thread, NULL));
  in_child_without_handlers();
}

static void launches_by_system_call(void) {
  char *arguments[] = {self, "by_exit_at_once", NULL};
  char *nothing[] = {NULL};
  REQUIRE(syscall(SYS_execve, "/no/such/program", arguments, nothing) == -1 && errno == ENOENT);
  pid_t child = fork();
  if (!child) syscall(SYS_execve, self, arguments, nothing);
  await(child);
  syscall(SYS_execveat, AT_FDCWD, self, arguments, nothing, 0);
  abort();
}

static void fork_until_sigterm(void) {
  signal(SIGCHLD, SIG_IGN);
  lose_far_down();
  send_sigterm_soon();
  for (;;)
    if (!fork()) raise(SIGKILL);
}

static _Atomic int is_holding;

static void *hold_in_register(void *argument) {
  wipe_stack(); /* Binding memset, later, would save the registers out of its reach. */
  void *held = obtain(100);
  wipe_stack();
  is_holding = 1; /* A call could leave the address on the stack. */
  while (!global) ESCAPE(held);
  free(held);
  return argument;
}

static void fork_beside_thread(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, hold_in_register, NULL) == 0);
  while (!is_holding) sched_yield();
  pid_t child = fork();
  if (!child) {
    lose_and_litter(10);
    exit(0);
  }
  await(child);
  global = &ready;
  pthread_join(thread, NULL);
}

static SEPARATE void lose_as_argument(void) {
  static void *(*volatile pass)(void *) = do_nothing;
  ESCAPE(pass(obtain(10)));
}

static int is_asleep(pid_t process) {
  char text[64];
  snprintf(text, sizeof text, "/proc/%d/stat", process);
  FILE *file = fopen(text, "r");
  REQUIRE(file && fgets(text, sizeof text, file) && fclose(file) == 0);
  return strstr(text, ") S ") != NULL;
}

static void by_sigterm_in_pause(void) {
  _Atomic int *has_lost =
      mmap(NULL, sizeof *has_lost, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  if (!child) {
    lose_as_argument();
    *has_lost = 1;
    pause();
  }
  while (!*has_lost || !is_asleep(child)) sched_yield();
  REQUIRE(kill(child, SIGTERM) == 0 && wait(NULL) == child);
}

static void as_daemon(void) {
  lose_far_down();
  REQUIRE(daemon(1, 1) == 0);
}

static void every_launch_with_empty_environment(void) {
  char *arguments[] = {self, "by_exit_at_once", NULL};
  char *command = NULL;
  REQUIRE(asprintf(&command, "'%s' %s", self, arguments[1]) > 0 && clearenv() == 0);
  pid_t child;
  REQUIRE(posix_spawn(&child, self, NULL, NULL, arguments, NULL) == 0);
  await(child);
  REQUIRE(system(command) == 0 && pclose(popen(command, "r")) == 0 && !environ);
  free(command);
  for (int way = 0; way < 4; way++) {
    child = fork();
    if (child) await(child);
    if (child) continue;
    REQUIRE(execv("/no/such/program", arguments) == -1);
    if (way == 0) execvp(self, arguments);
    if (way == 1) execl(self, self, arguments[1], NULL);
    if (way == 2) execle(self, self, arguments[1], NULL, (char *[]){"LD_PRELOAD=libm.so.6", NULL});
    if (way == 3) fexecve(open(self, O_RDONLY), arguments, (char *[]){NULL});
    abort();
  }
}

/* Each takes the addresses of the last, with a different frame at the same return address. */
static void in_plugins_since_unloaded(void) {
  static const char *const plugins[] = {"./leak_plugin_small.so", "./leak_plugin_large.so"};
  for (size_t round = 0; round < 6; round++) {
    void *plugin = dlopen(plugins[round % 2], RTLD_NOW);
    REQUIRE(plugin);
    void (*lose)(void) = (void (*)(void))dlsym(plugin, "lose_in_plugin");
    for (volatile int i = 0; i < 5; i++) lose();
    dlclose(plugin);
    /* From then on, the loader's own records take each other's place too. */
    for (int i = 0; round == 1 && i < 1000; i++) free(obtain(10000));
  }
}

int main(int count, char **arguments) {
  static const struct leak_case cases[] = {LEAK_CASE(by_return),
                                           LEAK_CASE(in_last_thread),
                                           LEAK_CASE(by_exit_within_libc),
                                           LEAK_CASE(by_argp),
                                           LEAK_CASE(by_system_call),
                                           LEAK_CASE(beside_a_reading_thread),
                                           LEAK_CASE(as_another_user),
                                           LEAK_CASE(forbidden_to_open),
                                           LEAK_CASE(lost_only_by_a_child),
                                           LEAK_CASE(inherited_only),
                                           LEAK_CASE(after_exit_in_vfork_child),
                                           LEAK_CASE(in_child_without_handlers),
                                           LEAK_CASE(without_handlers_after_threads),
                                           LEAK_CASE(launches_by_system_call),
                                           LEAK_CASE(fork_until_sigterm),
                                           LEAK_CASE(by_exit_at_once),
                                           LEAK_CASE(by_quick_exit),
                                           LEAK_CASE(in_destructor),
                                           LEAK_CASE(by_last_thread),
                                           LEAK_CASE(with_failure),
                                           LEAK_CASE(having_closed_and_moved),
                                           LEAK_CASE(out_of_descriptors),
                                           LEAK_CASE(out_of_descriptors_for_good),
                                           LEAK_CASE(by_threads_at_once),
                                           LEAK_CASE(by_sigterm),
                                           LEAK_CASE(by_sigterm_in_pause),
                                           LEAK_CASE(by_sigint_after_restoring_default),
                                           LEAK_CASE(by_one_shot_handler),
                                           LEAK_CASE(allocate_until_sigterm),
                                           LEAK_CASE(allocate_until_handler_exits),
                                           LEAK_CASE(inherited_and_own),
                                           LEAK_CASE(fork_beside_thread),
                                           LEAK_CASE(as_daemon),
                                           LEAK_CASE(every_launch_with_empty_environment),
                                           LEAK_CASE(in_plugins_since_unloaded),
                                           {0}};
  self = arguments[0];
  return run_leak_case(cases, arguments[count - 1]);
}
// NOLINTEND(clang-analyzer-unix.Malloc, cert-env33-c, bugprone-signal-handler, cert-sig30-c,
// cert-msc54-cpp)
