/* Memory that faults, vanishes, must not be read, or is too large to read. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "survivor.h"

static char *volatile block;

static void on_fault(int number) { _exit(number); }

static void truncated_files(void) {
  signal(SIGBUS, on_fault);
  const int kinds[] = {MAP_PRIVATE, MAP_SHARED};
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    int file = new_file("data", 256 * KIB);
    char *start = memset(map_pages(256 * KIB, kinds[i], file), 1, 256 * KIB);
    with_size(file, PAGE);
    check_slot(start + PAGE - sizeof(char *));
  }
  EXPECT(signal(SIGBUS, SIG_DFL) == on_fault);
}

/* Such a guard does not show in the list of mappings. */
static void invisible_guards(void) {
  enum { GUARD_INSTALL = 102 };
  const size_t sizes[] = {3L * PAGE, MIB, 0};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    block = sizes[i] ? aligned_alloc(PAGE, sizes[i]) : map_pages(MIB, MAP_PRIVATE, -1);
    NEEDS(madvise(block + PAGE, PAGE, GUARD_INSTALL) == 0);
    check_slot(block + 2L * PAGE);
  }
}

static void hole_in_a_block(void) {
  block = aligned_alloc(PAGE, MIB);
  EXPECT(munmap(block + PAGE, PAGE) == 0);
  check_slot(block + 2L * PAGE);
}

/* A forgotten block's guard must not come back in a new block. */
static void forgotten_guards(void) {
  for (size_t size = 3L * PAGE; size < 4 * MIB; size *= 4) {
    for (int i = 0; i < 8; i++)
      EXPECT(mprotect((char *)aligned_alloc(PAGE, size) + PAGE, PAGE, PROT_NONE) == 0);
    reclaim();
    for (int i = 0; i < 8; i++) free(new_filled(size, 0));
  }
}

static atomic_bool is_done;

static void *map_and_unmap(void *unused) {
  int file = new_file("data", 0);
  while (!is_done) {
    char *own = memset(map_pages(64 * KIB, MAP_PRIVATE, -1), 1, 64 * KIB);
    char *shared = memset(map_pages(64 * KIB, MAP_SHARED, with_size(file, 64 * KIB)), 1, 64 * KIB);
    with_size(file, 0);
    EXPECT(mprotect(own, PAGE, PROT_NONE) == 0);
    EXPECT(munmap(own, 64 * KIB) == 0 && munmap(shared, 64 * KIB) == 0);
  }
  return unused;
}

static void *load_and_unload(void *unused) {
  while (!is_done) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    EXPECT(plugin);
    ((void (*)(char *))dlsym(plugin, "put"))(NULL);
    EXPECT(dlclose(plugin) == 0);
  }
  return unused;
}

static void racing_unmaps(void) {
  pthread_t threads[2];
  EXPECT(pthread_create(&threads[0], NULL, map_and_unmap, NULL) == 0);
  EXPECT(pthread_create(&threads[1], NULL, load_and_unload, NULL) == 0);
  block = new_survivor(SURVIVOR_BYTES);
  for (int i = 0; i < 30; i++) reclaim();
  expect_survived();
  is_done = true;
  for (size_t i = 0; i < COUNT_OF(threads); i++) EXPECT(pthread_join(threads[i], NULL) == 0);
}

/* The first page of this device is writable, so a pointer there shows whether it is read. */
static void device_is_not_read(void) {
  struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                  .size = sizeof event,
                                  .config = PERF_COUNT_SW_DUMMY,
                                  .exclude_kernel = 1};
  int device = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
  NEEDS(device >= 0);
  hidden_slot = ~(uintptr_t)(map_pages(2L * PAGE, MAP_SHARED, device) + PAGE - sizeof(char *));
  put_survivor((struct holder){.put = put_in_slot});
  reclaim();
  expect_reclaimed();
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

/* Reading a page for the first time is a fault, whatever is behind it. */
static void check_cheaply(char *slot) {
  long before = page_faults();
  check_slot(slot);
  EXPECT(page_faults() - before < 2000);
}

static void check_sparse(int flags, int file) {
  char *start = mmap(NULL, 64 * GIB, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
  NEEDS(start != MAP_FAILED);
  madvise(start, 64 * GIB, MADV_NOHUGEPAGE);
  check_cheaply(start + 47 * GIB);
  EXPECT(munmap(start, 64 * GIB) == 0);
}

static void sparse_memory(void) {
  check_sparse(MAP_PRIVATE | MAP_ANONYMOUS, -1);
  check_sparse(MAP_SHARED | MAP_ANONYMOUS, -1);
  check_sparse(MAP_SHARED, with_size(memfd_create("data", 0), 64 * GIB));
}

static void sparse_file(void) {
  check_sparse(MAP_SHARED, new_file("data", 64 * GIB));
  check_sparse(MAP_PRIVATE, new_file("data", 64 * GIB));
}

static void sparse_block(void) {
  block = calloc(1, GIB);
  NEEDS(block);
  check_cheaply(block + GIB / 2);
}

/* Only root can still ask where its holes are; the others must not read them all. */
static void sparse_file_without_a_name(void) {
  int file = new_file("data", 64 * GIB);
  hidden_slot = ~(uintptr_t)(map_pages(64 * GIB, MAP_SHARED, file) + 47 * GIB);
  EXPECT(close(file) == 0 && unlink("data") == 0);
  long before = page_faults();
  put_survivor((struct holder){.put = put_in_slot});
  wipe_stack();
  try_to_reclaim();
  expect_survived();
  EXPECT(page_faults() - before < 2000);
}

static void read_only_file(void) {
  int file = new_file("data", 10 * GIB);
  EXPECT(mmap(NULL, 10 * GIB, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
  EXPECT(mmap(NULL, 10 * GIB, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
  check_cheaply((char *)&block);
  /* Not even its data is read. */
  hide_survivor();
  uintptr_t address = ~hidden;
  EXPECT(write(file, &address, sizeof address) == sizeof address);
  explicit_bzero(&address, sizeof address);
  reclaim();
  expect_reclaimed();
}

enum { MANY = 10000 };
static uintptr_t all_hidden[MANY];

static void expect_all_survive(size_t count) {
  reclaim();
  for (size_t i = 0; i < count; i++) {
    hidden = all_hidden[i];
    expect_survived();
  }
}

/* COUNT */
static void many_mappings(void) {
  const int protections[] = {PROT_READ, PROT_NONE, PROT_READ | PROT_WRITE};
  for (size_t i = 0; i < scenario_numbers[0]; i++) {
    char *page = map_pages(PAGE, i % 7 ? MAP_PRIVATE : MAP_SHARED, -1);
    *(char **)page = new_survivor(16);
    all_hidden[i] = hidden;
    EXPECT(mprotect(page, PAGE, protections[i % COUNT_OF(protections)]) == 0);
  }
  expect_all_survive(scenario_numbers[0]);
}

/* COUNT */
static void many_descriptors(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  size_t count = min_size(scenario_numbers[0], limit.rlim_max - 100);
  for (size_t i = 0; i < count; i++) {
    int ends[2] = {-1, -1};
    if (i % 2)
      EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    else
      ends[1] = eventfd(0, 0);
    char *survivor = new_survivor(16);
    all_hidden[i] = hidden;
    EXPECT(write(ends[1], &survivor, sizeof survivor) == sizeof survivor);
    if (i % 2) close(ends[1]);
  }
  expect_all_survive(count);
}

/* Without its mappings, not even a global variable is a root. */
static void no_descriptor_left(void) {
  static char *volatile global;
  global = new_survivor(SURVIVOR_BYTES);
  EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
  wipe_stack();
  EXPECT(!try_to_reclaim() && global);
  expect_survived();
}

SCENARIO_MAIN(SCENARIO(truncated_files), SCENARIO(invisible_guards), SCENARIO(hole_in_a_block),
              SCENARIO(forgotten_guards), SCENARIO(racing_unmaps), SCENARIO(device_is_not_read),
              SCENARIO(sparse_memory), SCENARIO(sparse_file), SCENARIO(sparse_block),
              SCENARIO(sparse_file_without_a_name), SCENARIO(read_only_file),
              SCENARIO(many_mappings), SCENARIO(many_descriptors), SCENARIO(no_descriptor_left))
