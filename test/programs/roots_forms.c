/* The only pointer to a block takes each form, or is in the care of libc. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <ucontext.h>

#include "survivor.h"

static volatile uintptr_t word;
static uintptr_t addend;

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a holder's function. */
static void put_with_addend(char *block) { word = (uintptr_t)block + addend; }

static char *take_with_addend(void) {
  return (char *)(__atomic_exchange_n(&word, 0, __ATOMIC_RELAXED) - addend);
}

static void check_addend(uintptr_t value) {
  addend = value;
  check_holder(put_with_addend, take_with_addend);
}

static void interior(void) { check_addend(SURVIVOR_BYTES / 2 + 1); }

static void tagged(void) {
  check_addend((uintptr_t)0xfffc << 48);
  check_addend((uintptr_t)1 << 63 | 7);
}

static NOINLINE void hold_end_of(size_t size) { word = (uintptr_t)new_survivor(size) + size; }

/* Sizes that would fill a block exactly, were there no spare byte. */
static void one_past_the_end(void) {
  for (size_t size = 16; size <= 4 * MIB; size *= 4) {
    hold_end_of(size);
    reclaim();
    expect_survived();
  }
}

static char *volatile container;

static void unaligned(void) {
  container = calloc(1, 100);
  for (size_t offset = 1; offset < 40; offset++) check_slot(container + offset);
}

/* Long ranges are also cut into parts, at multiples of up to 2 MiB. */
static void check_boundary(char *start, size_t boundary) {
  for (int before = 1; before < 8; before += 2)
    check_slot((char *)align_up((uintptr_t)start + 1, boundary) - before);
}

static void across_pages(void) {
  check_boundary(map_pages(2L * PAGE, MAP_PRIVATE, -1), PAGE);
  check_boundary(container = calloc(3, PAGE), PAGE);
  check_boundary(container = memset(aligned_alloc(2 * MIB, 5 * MIB), 0, 5 * MIB), 2 * MIB);
}

static __thread char *volatile local;
static void thread_local_storage(void) { check_slot(&local); }

static void plugin_storage(void) {
  void *plugin = dlopen("./plugin.so", RTLD_NOW);
  EXPECT(plugin);
  void (*put)(char *) = (void (*)(char *))dlsym(plugin, "put");
  check_holder(put, (char *(*)(void))dlsym(plugin, "take"));
}

static pthread_key_t key;
static void put_in_key(char *block) { pthread_setspecific(key, block); }

static char *take_from_key(void) {
  char *block = pthread_getspecific(key);
  put_in_key(NULL);
  return block;
}

/* Beyond the first 32, keys live in blocks of their own. */
static void thread_keys(void) {
  for (int i = 0; i < 40; i++) {
    EXPECT(pthread_key_create(&key, NULL) == 0);
    if (i % 39 == 0) check_holder(put_in_key, take_from_key);
  }
}

static void *produce(void *finished) {
  char *block = new_survivor(SURVIVOR_BYTES);
  sem_post(finished);
  return block;
}

static void result_awaiting_join(void) {
  sem_t finished;
  pthread_t thread;
  EXPECT(sem_init(&finished, 0, 0) == 0 && pthread_create(&thread, NULL, produce, &finished) == 0);
  sem_wait(&finished);
  reclaim();
  reclaim();
  expect_survived();
  void *result = NULL;
  EXPECT(pthread_join(thread, &result) == 0 && result == revealed());
}

static void expect_argument(int status, void *block) { EXPECT(!status && block == revealed()); }
static void put_in_exit_handler(char *block) { EXPECT(on_exit(expect_argument, block) == 0); }

static void exit_handler(void) {
  put_survivor((struct holder){.put = put_in_exit_handler});
  reclaim();
  expect_survived();
}

static ucontext_t outer, inner;

static void hold_while_suspended(void) {
  char *volatile block = new_survivor(SURVIVOR_BYTES);
  swapcontext(&inner, &outer);
  expect_survived();
  EXPECT(block == revealed());
  /* And the other way round: the collection starts on this stack. */
  block = new_survivor(SURVIVOR_BYTES);
  reclaim();
  expect_survived();
}

static NOINLINE void run_coroutine_on(void *stack, size_t size) {
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  inner.uc_link = &outer;
  makecontext(&inner, hold_while_suspended, 0);
  swapcontext(&outer, &inner);
  reclaim();
  swapcontext(&outer, &inner);
}

static void coroutines(void) {
  char in_frame[128 * KIB];
  run_coroutine_on(in_frame, sizeof in_frame);
  run_coroutine_on(malloc(sizeof in_frame), sizeof in_frame);
  run_coroutine_on(map_pages(sizeof in_frame, MAP_PRIVATE | MAP_STACK, -1), sizeof in_frame);
}

static char *stack_bottom;

/* Leaves less than the scratch area between itself and the frames below its stack. */
static void collect_near_the_bottom(void) {
  char here = 0;
  opaque_pointer(__builtin_alloca((size_t)(&here - stack_bottom) - 3 * KIB));
  for (int i = 0; i < 3; i++) gleaner_collect();
}

APART void hold_below_a_coroutine(void) {
  char *volatile block = new_survivor(SURVIVOR_BYTES);
  wipe_stack();
  swapcontext(&outer, &inner);
  expect_survived();
  EXPECT(block == revealed());
}

static void nearly_full_coroutine(void) {
  char in_frame[64 * KIB] = {0};
  gleaner_collect();
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = stack_bottom = in_frame, .ss_size = sizeof in_frame};
  inner.uc_link = &outer;
  makecontext(&inner, collect_near_the_bottom, 0);
  hold_below_a_coroutine();
  reclaim();
}

static void reclaim_in_handler(int number) {
  (void)number;
  reclaim();
}

enum { SIGNAL_STACK_BYTES = 128 * KIB };

static NOINLINE void set_signal_stack(void) {
  stack_t stack = {.ss_sp = new_survivor(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
  EXPECT(sigaltstack(&stack, NULL) == 0);
}

/* Only the kernel knows the alternate stack; then the handler runs on it, above a live frame. */
static void signal_stack(void) {
  set_signal_stack();
  reclaim();
  expect_survived();
  char *volatile block = new_survivor(SURVIVOR_BYTES);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = reclaim_in_handler, .sa_flags = SA_ONSTACK},
            NULL);
  raise(SIGUSR1);
  expect_survived();
  EXPECT(block == revealed());
}

SCENARIO_MAIN(SCENARIO(interior), SCENARIO(tagged), SCENARIO(one_past_the_end), SCENARIO(unaligned),
              SCENARIO(across_pages), SCENARIO(thread_local_storage), SCENARIO(plugin_storage),
              SCENARIO(thread_keys), SCENARIO(result_awaiting_join), SCENARIO(exit_handler),
              SCENARIO(coroutines), SCENARIO(nearly_full_coroutine), SCENARIO(signal_stack))
