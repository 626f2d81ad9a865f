/* Blocks that are lost or kept in known ways. test/system/leak_mode_test.c has the answers. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point.
#include <dlfcn.h>
#include <gleaner.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <pwd.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <threads.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "leak_case.h"

#pragma weak gleaner_check_leaks
#pragma weak gleaner_ignore_leak

static void *volatile global;
static sem_t ready;

static void every_allocator(void) {
  void *aligned = NULL;
  REQUIRE(malloc(1) && calloc(2, 5) && realloc(obtain(7), 100) && reallocarray(NULL, 10, 100));
  REQUIRE(posix_memalign(&aligned, 64, 10000) == 0 && aligned_alloc(32, 100000));
  ESCAPE(memalign(4096, 1000000));
  REQUIRE(realloc(obtain(20000000), 10000000));
}

static SEPARATE void **grow_tree(int depth) {
  void **node = obtain(16);
  node[0] = depth ? grow_tree(depth - 1) : NULL;
  node[1] = depth ? grow_tree(depth - 1) : NULL;
  return node;
}

static void tree(void) { grow_tree(9); }

static SEPARATE void ring(void) {
  void **first = obtain(32);
  void **last = first;
  for (int i = 0; i < 4; i++) last = *last = obtain(32);
  *last = first;
}

static void shared_by_two_heads(void) {
  void *shared = obtain(1000);
  *obtain(8) = shared;
  *obtain(16) = shared;
}

static size_t many(void) { return strtoul(getenv("BLOCKS") ? getenv("BLOCKS") : "500000", 0, 0); }

static void long_list(void) {
  void *head = NULL;
  for (size_t i = many(); i; i--) {
    void **node = obtain(8);
    *node = head;
    head = node;
  }
}

static void many_apart(void) {
  for (size_t i = many(); i; i--) obtain(8);
}

/* Enough that freed blocks are in use again. */
static SEPARATE void churn(void) {
  for (int i = 0; i < 10000; i++) free(obtain(10000));
}

static void pointer_in_reused_block(void) {
  churn();
  for (size_t size = 64; size < 4000000; size *= 4) {
    void **holder = obtain(size);
    holder[5] = obtain(10);
    ESCAPE(holder);
    free(holder);
    holder = obtain(size);
    *holder = global;
    global = holder;
  }
}

static void pointer_cut_off_by_realloc(void) {
  void **array = obtain(16 * sizeof(void *));
  array[15] = obtain(10);
  global = realloc(array, 15 * sizeof(void *));
}

static void dangling_global(void) {
  global = obtain(48);
  free(global);
  obtain(48);
}

static void dangling_after_realloc_and_large_free(void) {
  static void *volatile dangling[2];
  free(realloc(dangling[0] = obtain(48), 5000));
  free(dangling[1] = obtain(300000));
  obtain(48);
  obtain(300000);
}

static SEPARATE void exit_with_unused_room(void) {
  char unused[2000];
  ESCAPE(unused);
  exit(0);
}

/* The later frame lies where the allocator's were. */
static void frames_of_malloc_then_exit(void) {
  REQUIRE(malloc(10) && malloc(10) && malloc(300000) && realloc(malloc(1), 100));
  exit_with_unused_room();
}

static void dead_frame_then_return(void) { lose_and_litter(10); }

static void dead_frame_then_exit(void) {
  lose_and_litter(10);
  exit(0);
}

static void live_frame_at_exit(void) {
  static void (*volatile might_return)(int) = exit;
  void *held = obtain(10);
  might_return(0);
  free(held);
}

static void run_thread(void *(*routine)(void *), void *argument) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, routine, argument) == 0 && !pthread_join(thread, NULL));
}

static void *litter_and_return_block(void *argument) {
  static __thread void *volatile local;
  local = obtain(1000);
  ESCAPE(local);
  lose_and_litter(100);
  ESCAPE(argument);
  return obtain(10);
}

static void finished_thread(void) { run_thread(litter_and_return_block, obtain(1)); }

static void *return_block(void *unused) { return unused ? NULL : obtain(10); }

static void await_end(pthread_t thread) {
  clockid_t clock;
  struct timespec spent;
  while (pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &spent) == 0)
    sched_yield();
}

static void result_not_yet_joined(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, return_block, NULL) == 0);
  await_end(thread);
}

static void result_of_detached_thread(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, return_block, NULL) == 0);
  await_end(thread);
  pthread_detach(thread);
}

static int litter_in_c11(void *argument) {
  lose_and_litter(10);
  return argument ? 7 : 0;
}

static void finished_c11_thread(void) {
  thrd_t thread;
  int result = 0;
  REQUIRE(thrd_create(&thread, litter_in_c11, obtain(1)) == thrd_success);
  REQUIRE(thrd_join(thread, &result) == thrd_success && result == 7);
}

static void on_tick(union sigval unused) {
  (void)unused;
  sem_post(&ready);
}

/* libc's helper allocates for each tick, with the next one's signal pending. */
static void timer_threads_of_libc(void) {
  static timer_t timer;
  sem_init(&ready, 0, 0);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_tick};
  REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  timer_settime(timer, 0, &(struct itimerspec){{0, 10000}, {0, 10000}}, NULL);
  for (int i = 0; i < 20; i++) sem_wait(&ready);
}

static SEPARATE void litter_far_down(void) {
  char distance[8192] = "";
  lose_and_litter(10);
  ESCAPE(distance);
}

static void *hold_and_sleep(void *argument) {
  litter_far_down();
  void *held = obtain(100);
  sem_post(&ready);
  while (!global) pause();
  free(held);
  return argument;
}

static void *hold_and_spin(void *argument) {
  void *held = obtain(100);
  sem_post(&ready);
  while (!global) free(obtain(1000));
  free(held);
  return argument;
}

static void running_threads(void) {
  pthread_t thread;
  sem_init(&ready, 0, 0);
  REQUIRE(pthread_create(&thread, NULL, hold_and_sleep, obtain(7)) == 0);
  REQUIRE(pthread_create(&thread, NULL, hold_and_spin, obtain(7)) == 0);
  sem_wait(&ready);
  sem_wait(&ready);
}

static void exit_successfully(void) { exit(0); }
static void exit_from_handler(int number) { exit(number == 0); }

static SEPARATE void hold_and_switch(ucontext_t *to) {
  static ucontext_t from;
  void *volatile held = obtain(10);
  swapcontext(&from, to);
  free(held);
}

static void coroutine_carved_from_stack(void) {
  char stack[65536];
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&coroutine, exit_successfully, 0);
  hold_and_switch(&coroutine);
}

static SEPARATE void hold_and_raise(void) {
  void *volatile held = obtain(10);
  for (int i = 0; i < 10; i++) free(obtain(10));
  raise(SIGUSR1);
  free(held);
}

static void signal_stack_carved_from_stack(void) {
  char stack[65536];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit_from_handler, .sa_flags = SA_ONSTACK},
            NULL);
  hold_and_raise();
  ESCAPE(stack);
}

static void held_outside_variables(void) {
  void **page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  page[100] = obtain(10);
  struct epoll_event event = {.data.ptr = obtain(10)};
  REQUIRE(epoll_ctl(epoll_create(1), EPOLL_CTL_ADD, epoll_create(1), &event) == 0);
  static char *entry;
  REQUIRE(putenv(entry = strdup("PATH=/bin")) == 0);
  entry = NULL;
}

static void *use_libc(void *unused) {
  REQUIRE(!dlopen("/no/such/library", RTLD_NOW) && strerror(123456) && strsignal(99));
  return unused;
}

static void blocks_of_libc(void) {
  setlocale(LC_ALL, "C.UTF-8");
  printf("%s %d\n", ctime(&(time_t){0}), getpwuid(0) != NULL);
  REQUIRE(fopen("/dev/null", "r") && dlopen("libm.so.6", RTLD_NOW) && !setenv("A", "b", 1));
  run_thread(use_libc, NULL);
  use_libc(NULL);
}

static void pointers_into_padding(void) {
  static char *volatile pointers[3];
  pointers[0] = (char *)obtain(3296) + 3296;
  pointers[1] = (char *)obtain(3000) + 3016;
  pointers[2] = (char *)obtain(300000) + 300001;
  ESCAPE(pointers);
}

static void interior_pointers(void) {
  static void *volatile pointers[3];
  void **middle = obtain(100);
  *middle = obtain(20);
  pointers[0] = middle + 5;
  uint64_t *with_length = (uint64_t *)obtain(1008);
  *with_length = 1000;
  pointers[1] = with_length + 1;
  size_t *with_count = (size_t *)obtain(8 + 7 * 24);
  *with_count = 7;
  pointers[2] = with_count + 1;
  ESCAPE(pointers);
}

static void ignored(void) {
  void **head = obtain(100);
  *head = obtain(1000);
  gleaner_ignore_leak(head);
  obtain(10);
}

static void checked_on_the_way(void) {
  void *held = obtain(100);
  free(obtain(200));
  REQUIRE(gleaner_check_leaks() == 0);
  lose_and_litter(10);
  REQUIRE(gleaner_check_leaks() == 1);
  REQUIRE(gleaner_check_leaks() == 1);
  free(held);
}

int main(int count, char **arguments) {
  static const struct leak_case cases[] = {LEAK_CASE(every_allocator),
                                           LEAK_CASE(tree),
                                           LEAK_CASE(result_of_detached_thread),
                                           LEAK_CASE(finished_c11_thread),
                                           LEAK_CASE(timer_threads_of_libc),
                                           LEAK_CASE(dangling_after_realloc_and_large_free),
                                           LEAK_CASE(frames_of_malloc_then_exit),
                                           LEAK_CASE(ring),
                                           LEAK_CASE(shared_by_two_heads),
                                           LEAK_CASE(long_list),
                                           LEAK_CASE(many_apart),
                                           LEAK_CASE(pointer_in_reused_block),
                                           LEAK_CASE(pointer_cut_off_by_realloc),
                                           LEAK_CASE(dangling_global),
                                           LEAK_CASE(dead_frame_then_return),
                                           LEAK_CASE(dead_frame_then_exit),
                                           LEAK_CASE(live_frame_at_exit),
                                           LEAK_CASE(finished_thread),
                                           LEAK_CASE(result_not_yet_joined),
                                           LEAK_CASE(running_threads),
                                           LEAK_CASE(coroutine_carved_from_stack),
                                           LEAK_CASE(signal_stack_carved_from_stack),
                                           LEAK_CASE(held_outside_variables),
                                           LEAK_CASE(blocks_of_libc),
                                           LEAK_CASE(interior_pointers),
                                           LEAK_CASE(pointers_into_padding),
                                           LEAK_CASE(ignored),
                                           LEAK_CASE(checked_on_the_way),
                                           {0}};
  return run_leak_case(cases, arguments[count - 1]);
}
// NOLINTEND(clang-analyzer-unix.Malloc)
