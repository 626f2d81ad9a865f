/* Stacks of many shapes, against glibc's backtrace, which uses libgcc's unwinder. */
#include "sites/sites.h"

#include <alloca.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sites/traces.h"

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone, noinline))
#else
#define UNOPTIMISED __attribute__((optimize("O0"), noinline))
#endif

/* By its other name, since AddressSanitizer wraps the usual one in a frame of its own. */
int glibc_backtrace(void **addresses, int capacity) __asm__("__backtrace");

static _Atomic size_t probes;
static _Atomic size_t mismatches;
static __thread uint32_t last_site;

/* Stands for malloc. */
static NOINLINE void probe(void) {
  static __thread void *expected[SITE_MAX_FRAMES + 1];
  static __thread struct site_frame found[SITE_MAX_FRAMES];
  last_site = sites_capture(__builtin_frame_address(0), 0);
  size_t depth = site_frames(last_site, found);
  bool same = depth + 1 == (size_t)glibc_backtrace(expected, COUNT_OF(expected));
  /* For a frame that a signal interrupted, we give one more than the instruction's address. */
  for (size_t i = 0; same && i < depth; i++)
    same = found[i].return_address - (uintptr_t)expected[i + 1] <= 1;
  mismatches += !same;
  probes++;
}

/* Each step of a path takes one of the shapes below; `path` holds the rest in base SHAPES. */
enum { SHAPES = 7 };
static void follow(uint64_t path);

static NOINLINE void plain(uint64_t path) {
  follow(path);
  KEEP(path);
}

static NOINLINE void twin_of_plain(uint64_t path) {
  follow(path);
  KEEP(path + 1);
}

static UNOPTIMISED void with_frame_pointer(uint64_t path) { follow(path); }

static NOINLINE void with_alloca(uint64_t path) {
  char *room = alloca(16 + probes % 5 * 48);
  follow(path);
  KEEP(room);
}

static NOINLINE void realigned(uint64_t path) {
  _Alignas(128) char aligned[128];
  char varying[16 + probes % 3 * 16];
  follow(path);
  KEEP(aligned);
  KEEP(varying);
}

static NOINLINE void with_large_frame(uint64_t path) {
  char room[20 * KIB];
  follow(path);
  KEEP(room);
}

static int compare_by_following(const void *path, const void *other) {
  (void)other;
  follow(*(const uint64_t *)path);
  return 0;
}

static NOINLINE void through_libc(uint64_t path) {
  uint64_t pair[] = {path, path};
  qsort(pair, 2, sizeof *pair, compare_by_following);
}

static NOINLINE void follow(uint64_t path) {
  static void (*const shapes[SHAPES])(uint64_t) = {plain,       twin_of_plain, with_frame_pointer,
                                                   with_alloca, realigned,     with_large_frame,
                                                   through_libc};
  if (path)
    shapes[path % SHAPES](path / SHAPES);
  else
    probe();
  KEEP(path);
}

/* Few enough paths that each is met often, and so is verified as well as walked. */
static void *follow_many_paths(void *seed_value) {
  unsigned seed = (unsigned)(uintptr_t)seed_value;
  for (int i = 0; i < 10000; i++) follow((uint64_t)rand_r(&seed) % 500);
  for (int i = 0; i < 500; i++) follow((uint64_t)rand_r(&seed) * (uint64_t)rand_r(&seed));
  return NULL;
}

static void start(void) { sites_start(); }

static void assert_all_matched(void) {
  cr_assert_gt(probes, 0);
  cr_assert_eq(mismatches, 0, "%zu of %zu stacks differ", (size_t)mismatches, (size_t)probes);
}

Test(sites, frames_of_every_shape_in_several_threads, .init = start) {
  pthread_t threads[3];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, follow_many_paths, (void *)i), 0);
  follow_many_paths(NULL);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  assert_all_matched();
}

static NOINLINE uint32_t site_of_path(uint64_t path) {
  follow(path);
  return last_site;
}

Test(sites, a_repeated_stack_keeps_its_site_and_is_not_walked_again, .init = start) {
  uint32_t sites[100];
  for (volatile size_t i = 0; i < COUNT_OF(sites); i++) sites[i] = site_of_path(i % 2 + SHAPES);
  cr_assert_neq(sites[0], sites[1]);
  for (size_t i = 2; i < COUNT_OF(sites); i++) cr_assert_eq(sites[i], sites[i - 2]);
  cr_assert_lt(stacks_at(sites[0] >> SITE_ALLOCATOR_BITS)->history.walk_count, 3);
}

static NOINLINE void recurse(int depth) {
  if (depth)
    recurse(depth - 1);
  else
    probe();
  KEEP(depth);
}

Test(sites, a_deep_stack_keeps_its_innermost_frames, .init = start) {
  for (int depth = 0; depth < 3 * SITE_MAX_FRAMES; depth++) recurse(depth / 2);
  assert_all_matched();
}

static void probe_in_handler(int number) { follow((uint64_t)number); }

Test(sites, passes_through_signal_frames_and_alternate_stacks, .init = start) {
  static char alternate[256 * KIB];
  cr_assert_eq(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL), 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = probe_in_handler}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = probe_in_handler, .sa_flags = SA_ONSTACK},
            NULL);
  for (int i = 0; i < 10; i++) (void)raise(i % 2 ? SIGUSR1 : SIGUSR2);
  assert_all_matched();
}

static void capture_in_handler(int number) {
  sites_capture(__builtin_frame_address(0), 0);
  probes += number != 0;
}

static NOINLINE void capture_new_stack(uint64_t path) {
  if (!path) last_site = sites_capture(__builtin_frame_address(0), 0);
  if (path & 1) capture_new_stack(path / 2);
  KEEP(path);
  if (path && !(path & 1)) capture_new_stack(path / 2);
  KEEP(path + 1);
}

Test(sites, a_signal_handler_may_interrupt_a_capture, .init = start, .timeout = 60) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = capture_in_handler}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  size_t unknown = 0;
  for (uint64_t path = 1; probes < 300; path++) {
    capture_new_stack(path);
    unknown += last_site == SITE_UNKNOWN;
  }
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  cr_assert_eq(unknown, 0);
}

Test(sites, leaves_descriptors_and_errno_alone) {
  int lowest_free = open("/dev/null", O_RDONLY);
  close(lowest_free);
  errno = EDOM;
  sites_start();
  capture_new_stack(5);
  cr_assert_eq(errno, EDOM);
  cr_assert_neq(last_site, SITE_UNKNOWN);
  cr_assert_eq(open("/dev/null", O_RDONLY), lowest_free);
}

Test(sites, names_the_module_of_a_frame, .init = start) {
  struct site_frame frames[SITE_MAX_FRAMES];
  cr_assert_gt(site_frames(site_of_path(0), frames), 0);
  const struct module *module = sites_module(frames[0].module);
  cr_assert_str_eq(module->path, realpath("/proc/self/exe", NULL));
  cr_assert_gt(module->build_id_size, 0);
}

Test(sites, a_forked_child_gets_new_sites_and_can_read_the_old, .init = start) {
  uint32_t sites[8];
  pid_t child = -1;
  for (volatile size_t i = 0; i < COUNT_OF(sites); i++) {
    sites[i] = site_of_path(1);
    if (i != COUNT_OF(sites) / 2) continue;
    sites_before_fork();
    child = fork();
    sites_after_fork(child == 0);
  }
  struct site_frame frames[SITE_MAX_FRAMES];
  if (child == 0)
    _exit(mismatches || site_generation(sites[0]) != 0 || site_generation(sites[7]) != 1 ||
          site_frames(sites[0], frames) != site_frames(sites[7], frames));
  int status = -1;
  waitpid(child, &status, 0);
  cr_assert_eq(status, 0);
  cr_assert_eq(sites[0], sites[7]);
}
