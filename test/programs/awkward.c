/* Threads and tasks that are hard to stop. */
#include <aio.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/mman.h>

#include "pausing.h"

static sem_t ready, go_on;

__attribute__((constructor)) static void make_semaphores(void) {
  sem_init(&ready, 0, 0);
  sem_init(&go_on, 0, 0);
}

static void *hold_a_block(void *unused) {
  char *held = new_filled(100, 'a');
  sem_post(&ready);
  EXPECT(sem_wait(&go_on) == 0 && is_filled(held, 100, 'a'));
  return unused;
}

static void reclaim_beside(pthread_t holder) {
  sem_wait(&ready);
  EXPECT(reclaims());
  sem_post(&go_on);
  join_thread(holder);
}

static void *block_through_libc(void *unused) {
  sigset_t all;
  memset(&all, 0xff, sizeof all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  return hold_a_block(unused);
}

static void blocks_every_signal(void) { reclaim_beside(start_thread(block_through_libc, NULL)); }

static void *block_behind_libc(void *unused) {
  SYSCALL(rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, NULL, sizeof(uint64_t));
  return hold_a_block(unused);
}

/* MAY_FAIL. Only ptrace can stop it. */
static void blocks_even_libcs_signals(void) {
  pthread_t thread = start_thread(block_behind_libc, NULL);
  sem_wait(&ready);
  EXPECT(gleaner_collect() == 0 || scenario_numbers[0]);
  sem_post(&go_on);
  join_thread(thread);
  EXPECT(reclaims());
}

static void on_timer(union sigval unused) {
  hold_a_block(unused.sival_ptr);
  sem_post(&ready);
}

static void started_by_libc(void) {
  static char byte;
  int ends[2];
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
  EXPECT(pipe(ends) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  struct aiocb request = {.aio_fildes = ends[0], .aio_buf = &byte, .aio_nbytes = 1};
  EXPECT(aio_read(&request) == 0);
  EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
  sem_wait(&ready);
  EXPECT(reclaims());
  EXPECT(sem_post(&go_on) == 0 && sem_wait(&ready) == 0 && write(ends[1], "x", 1) == 1);
  EXPECT(aio_suspend(&(const struct aiocb *){&request}, 1, NULL) == 0 && byte == 'x');
}

static int hold_in_loader(struct dl_phdr_info *module, size_t size, void *unused) {
  (void)module, (void)size;
  EXPECT(reclaims());
  hold_a_block(unused);
  return 1;
}

static void *enter_loader(void *unused) {
  dl_iterate_phdr(hold_in_loader, NULL);
  return unused;
}

static void holds_the_loaders_lock(void) { reclaim_beside(start_thread(enter_loader, NULL)); }

static void *outlive(void *main_thread) {
  join_thread((pthread_t)main_thread);
  EXPECT(reclaims());
  reclaim_beside(start_thread(hold_a_block, NULL));
  exit(EXIT_SUCCESS);
}

static void main_thread_has_exited(void) {
  start_thread(outlive, (void *)pthread_self());
  pthread_exit(NULL);
}

static void *pass_on(void *block) {
  EXPECT(is_filled(block, 100, 'b'));
  return new_filled(100, 'd');
}

static void *beget(void *unused) {
  while (storm.pauses < 60) {
    pthread_t thread = start_thread(pass_on, new_filled(100, 'b'));
    make_garbage(KIB, 100);
    EXPECT(is_filled(join_thread(thread), 100, 'd'));
  }
  return unused;
}

static void born_and_dying(void) {
  start_storm();
  pthread_t other = start_thread(beget, NULL);
  beget(NULL);
  join_thread(other);
  end_storm();
  EXPECT(current_stats().abandoned_collections == 0);
}

static void *collect_and_hold(void *unused) {
  volatile char used[4 * KIB] = {0};
  EXPECT(reclaims());
  hold_a_block(unused);
  EXPECT(!used[0]);
  return unused;
}

static void smallest_stack(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  EXPECT(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN) == 0);
  EXPECT(pthread_create(&thread, &attributes, collect_and_hold, NULL) == 0);
  reclaim_beside(thread);
}

static NOINLINE pid_t run_true_by_vfork(void) {
  pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
  if (child == 0) {
    execl("/bin/true", "true", NULL);
    _exit(EXIT_FAILURE);
  }
  return child;
}

static void *make_children(void *unused) {
  for (int round = 0; round < 10; round++) {
    pid_t child = fork();
    if (child == 0) {
      start_thread(sleep_for_ever, NULL);
      _exit(reclaims() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    expect_success_of(child);
    child = _Fork();
    if (child == 0) _exit(EXIT_SUCCESS);
    expect_success_of(child);
    expect_success_of(run_true_by_vfork());
    EXPECT(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    expect_success_of(child);
  }
  return unused;
}

static void forks_in_every_way(void) {
  start_storm();
  pthread_t other = start_thread(make_children, NULL);
  make_children(NULL);
  join_thread(other);
  end_storm();
}

/* Exec ends the collecting thread at any point of a pause, and the new program must find no trace.
 */
static void execs(void) {
  size_t left = scenario_numbers[0] ? scenario_numbers[0] : 20;
  EXPECT(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
  if (left == 1) return;
  char number[24];
  snprintf(number, sizeof number, "%zu", left - 1);
  start_storm();
  await_pauses(2);
  nap((unsigned)left * 23);
  execl("/proc/self/exe", "awkward", "execs", number, NULL);
  unexpected("exec to work", __FILE__, __LINE__);
}

static atomic_bool sharer_has_started, sharer_may_end;

static int share_memory(void *unused) {
  (void)unused;
  SYSCALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
  sharer_has_started = true;
  while (!sharer_may_end) SYSCALL(nanosleep, &(struct timespec){.tv_nsec = NS_PER_MS});
  return 0;
}

static void *start_sharer(void *flags) {
  static _Alignas(16) char stack[64 * KIB];
  expect_success_of(clone(share_memory, stack + sizeof stack, (int)(intptr_t)flags, NULL));
  return NULL;
}

static void reclaim_only_after_sharer(intptr_t flags) {
  pthread_t parent = start_thread(start_sharer, (void *)flags);
  while (!sharer_has_started) nap(1000);
  make_garbage(MIB, 100);
  EXPECT(gleaner_collect() != 0 && current_stats().collections == 0);
  sharer_may_end = true;
  join_thread(parent);
  EXPECT(reclaims());
}

/* Its parent sleeps in the kernel, where nothing stops it. */
static void lingers_in_vfork(void) { reclaim_only_after_sharer(CLONE_VM | CLONE_VFORK | SIGCHLD); }
static void shares_memory(void) { reclaim_only_after_sharer(CLONE_VM | SIGCHLD); }

SCENARIO_MAIN(SCENARIO(blocks_every_signal), SCENARIO(blocks_even_libcs_signals),
              SCENARIO(started_by_libc), SCENARIO(holds_the_loaders_lock),
              SCENARIO(main_thread_has_exited), SCENARIO(born_and_dying), SCENARIO(smallest_stack),
              SCENARIO(forks_in_every_way), SCENARIO(execs), SCENARIO(lingers_in_vfork),
              SCENARIO(shares_memory))
