/* Daemons for `gleaner leaks --pid` and `gleaner status`. Each prints "ready", runs until SIGUSR2,
 * and fails if it has noticed anything meanwhile. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "filter.h"
#include "os/syscall.h"

enum { NOBODY = 65534, LONG_SECONDS = 1000, LONG_MS = 1000000 };

static atomic_bool is_over;

static void on_end(int number) { is_over = number != 0; }

static void say(const char *line) { EXPECT(puts(line) >= 0 && fflush(stdout) == 0); }

static void be_ready(void) {
  EXPECT(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_end}, NULL) == 0);
  say("ready");
}

/* Only the real signal may end the call. */
#define AWAIT_END_IN(call)                                                                         \
  do {                                                                                             \
    be_ready();                                                                                    \
    EXPECT((call) == -1 && errno == EINTR && is_over);                                             \
    _exit(EXIT_SUCCESS);                                                                           \
  } while (0)

static void in_pause(void) { AWAIT_END_IN(pause()); }
static void in_poll(void) { AWAIT_END_IN(poll(NULL, 0, LONG_MS)); }
static void in_sleep(void) { AWAIT_END_IN(nanosleep(&(struct timespec){LONG_SECONDS, 0}, NULL)); }
static void in_syscall(void) { AWAIT_END_IN(syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0)); }

static void in_select(void) {
  AWAIT_END_IN(select(0, NULL, NULL, NULL, &(struct timeval){LONG_SECONDS, 0}));
}

static void in_sigsuspend(void) {
  sigset_t none;
  sigemptyset(&none);
  AWAIT_END_IN(sigsuspend(&none));
}

static void in_epoll(void) {
  int set = epoll_create1(0);
  AWAIT_END_IN(epoll_wait(set, &(struct epoll_event){0}, 1, LONG_MS));
}

static void in_read(void) {
  int ends[2];
  char byte;
  EXPECT(pipe(ends) == 0);
  AWAIT_END_IN(read(ends[0], &byte, 1));
}

/* Outside libc, only /proc can tell which call this is. */
static void in_own_call(void) {
  be_ready();
  EXPECT(SYSCALL(ppoll, NULL, 0, NULL, NULL, 0) == -EINTR && is_over);
}

/* ---- Leaks ---- */

static void *volatile cache;

static NOINLINE void lose_request(void) {
  void **request = new_filled(100, 0);
  *request = new_filled(10, 'n');
  opaque_pointer(request);
}

static NOINLINE void lose_session(void) { new_filled(777, 's'); }

static NOINLINE void wipe_stack(void) {
  char frames[16384] = "";
  opaque_pointer(frames);
}

static void collect_thrice(void) {
  int (*collect)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "gleaner_collect");
  for (int i = 0; i < 3; i++) EXPECT(collect() == 0);
}

/* Each SIGUSR1 loses more. With a number, all but the last requests have been reclaimed. */
static void leaky(void) {
  sigset_t orders;
  sigemptyset(&orders);
  sigaddset(&orders, SIGUSR1);
  sigaddset(&orders, SIGUSR2);
  sigprocmask(SIG_BLOCK, &orders, NULL);
  cache = new_filled(5000, 'c');
  int order = 0;
  for (bool is_first = true; order != SIGUSR2; is_first = false) {
    for (size_t i = 0; i < opaque(scenario_numbers[0] + 3); i++) {
      if (i && i == scenario_numbers[0]) collect_thrice();
      lose_request();
    }
    if (!is_first) lose_session();
    wipe_stack();
    say(is_first ? "ready" : "again");
    EXPECT(sigwait(&orders, &order) == 0);
  }
  EXPECT(is_filled(cache, 5000, 'c'));
  _exit(EXIT_SUCCESS);
}

static void lose_and_wait(void) {
  lose_session();
  wipe_stack();
  in_poll();
}

static NOINLINE void free_a_holder(void) {
  void **holder = new_filled(4000, 0);
  holder[9] = new_filled(777, 's');
  cache = holder;
  free(holder);
  free(new_filled(3000, 'f'));
}

static void dangling(void) {
  free_a_holder();
  wipe_stack();
  in_poll();
}

/* ---- Awkward states ---- */

static void block_end(int how) {
  sigset_t end;
  sigemptyset(&end);
  sigaddset(&end, SIGUSR2);
  pthread_sigmask(how, &end, NULL);
}

static void *wait_in_thread(void *unused) {
  block_end(SIG_UNBLOCK);
  lose_session();
  in_poll();
  return unused;
}

static void *idle(void *unused) {
  block_end(SIG_BLOCK);
  EXPECT(poll(NULL, 0, LONG_MS) == 0);
  return unused;
}

static void threaded(void) {
  pthread_t thread;
  block_end(SIG_BLOCK);
  for (int i = 0; i < 3; i++) EXPECT(pthread_create(&thread, NULL, idle, NULL) == 0);
  block_end(SIG_UNBLOCK);
  lose_and_wait();
}

static void on_timer(union sigval unused) { (void)unused; }

/* glibc makes this thread without calling pthread_create by name. */
static void libcs_own_thread(void) {
  static timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  lose_and_wait();
}

static void only_a_tiny_thread(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  EXPECT(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN) == 0);
  block_end(SIG_BLOCK);
  EXPECT(pthread_create(&thread, &attributes, wait_in_thread, NULL) == 0);
  pthread_exit(NULL);
}

static void few_descriptors(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 8;
  EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  while (dup(STDIN_FILENO) >= 0) continue;
  lose_and_wait();
}

static void *bear_interruptions(void *unused) {
  for (;;) pause();
  return unused;
}

/* glibc has each thread follow by the very signal that inquiries use. */
static void drops_privileges(void) {
  pthread_t thread;
  block_end(SIG_BLOCK);
  EXPECT(pthread_create(&thread, NULL, bear_interruptions, NULL) == 0);
  block_end(SIG_UNBLOCK);
  EXPECT(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
  lose_and_wait();
}

/* Both have another thread if there is a number. */
static void exec_or_wait(const char *path) {
  pthread_t thread;
  block_end(SIG_BLOCK);
  if (scenario_numbers[0]) EXPECT(pthread_create(&thread, NULL, idle, NULL) == 0);
  block_end(SIG_UNBLOCK);
  execle(path, "inquired", "in_pause", NULL, (char *[]){NULL});
  EXPECT(errno == ENOENT);
  in_pause();
}

static void becomes_plain(void) { exec_or_wait("/proc/self/exe"); }
static void fails_to_exec(void) { exec_or_wait("/no/such/program"); }

static void chrooted(void) {
  EXPECT(chroot(".") == 0);
  lose_and_wait();
}

static void sandboxed(void) {
  answer_call_with(SYS_memfd_create, SECCOMP_RET_KILL_PROCESS);
  in_poll();
}

static void small_files(void) {
  EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, 16}) == 0);
  in_poll();
}

/* Most of its time is spent under the allocator's locks. */
static void *churn(void *unused) {
  enum { SLOTS = 512 };
  unsigned char *blocks[SLOTS] = {0};
  errno = EDOM;
  for (size_t turn = 0; !is_over; turn++) {
    size_t slot = turn * 31 % SLOTS;
    EXPECT(!blocks[slot] || is_filled(blocks[slot], 16, (int)slot));
    free(blocks[slot]);
    blocks[slot] = malloc(slot % 4 ? 16 + turn % 3000 : 300 * KIB);
    memset(blocks[slot], (int)slot, 16);
    EXPECT(errno == EDOM);
  }
  return unused;
}

/* With that many further threads. */
static void busy(void) {
  pthread_t threads[8] = {0};
  for (size_t i = 0; i < scenario_numbers[0]; i++)
    EXPECT(pthread_create(&threads[i], NULL, churn, NULL) == 0);
  be_ready();
  churn(NULL);
  for (size_t i = 0; i < scenario_numbers[0]; i++) EXPECT(pthread_join(threads[i], NULL) == 0);
  _exit(EXIT_SUCCESS);
}

/* It never leaves the collector for long. */
static void collecting(void) {
  be_ready();
  while (!is_over) collect_thrice();
}

SCENARIO_MAIN(SCENARIO(in_pause), SCENARIO(in_poll), SCENARIO(in_sleep), SCENARIO(in_syscall),
              SCENARIO(in_select), SCENARIO(in_sigsuspend), SCENARIO(in_epoll), SCENARIO(in_read),
              SCENARIO(in_own_call), SCENARIO(leaky), SCENARIO(lose_and_wait), SCENARIO(dangling),
              SCENARIO(threaded), SCENARIO(libcs_own_thread), SCENARIO(only_a_tiny_thread),
              SCENARIO(few_descriptors), SCENARIO(drops_privileges), SCENARIO(becomes_plain),
              SCENARIO(fails_to_exec), SCENARIO(chrooted), SCENARIO(sandboxed),
              SCENARIO(small_files), SCENARIO(busy), SCENARIO(collecting))
