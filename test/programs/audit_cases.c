/* Programs that hide pointers, and some that do not. test/system/audit_mode_test.c has the
 * answers. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point.
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "filter.h"
#include "leak_case.h"
#include "os/stack.h"

enum { COUNT = 100, SIZE = 1000, SMALL_SIZE = 40, PAGE_SIZE = 4096, NOBODY = 65534 };

static volatile uintptr_t hidden[COUNT];
static void *volatile shown[COUNT];

static SEPARATE void let_collections_run(void) {
  wipe_stack();
  for (int i = 0; i < 100; i++) free(obtain(20000));
}

static SEPARATE void hide_blocks(void) {
  for (size_t i = 0; i < COUNT; i++) hidden[i] = ~(uintptr_t)memset(obtain(SIZE), 'x', SIZE);
}

static void hide_and_wait(void) {
  hide_blocks();
  let_collections_run();
}

static SEPARATE void free_hidden(void) {
  for (size_t i = 0; i < COUNT; i++) {
    char *block = (char *)~hidden[i];
    REQUIRE(block[0] == 'x' && block[SIZE - 1] == 'x');
    free(block);
  }
}

static void freed(void) {
  hide_and_wait();
  free_hidden();
}

static void reallocated(void) {
  hide_and_wait();
  for (size_t i = 0; i < COUNT; i++)
    shown[i] = realloc((void *)~hidden[i], i % 2 ? SIZE : 2 * SIZE);
  let_collections_run();
}

static SEPARATE void change_hidden(void) {
  for (size_t i = 0; i < COUNT; i++) ++*(char *)~hidden[i];
}

static void changed_at_the_end(void) {
  hide_and_wait();
  change_hidden();
}

static void changed_often(void) {
  hide_blocks();
  for (int i = 0; i < 4; i++) {
    let_collections_run();
    change_hidden();
  }
}

/* The marker scans these blocks in every later collection, which is no read by the program. */
static void reached_again(void) {
  hide_and_wait();
  for (size_t i = 0; i < COUNT; i++) shown[i] = (void *)~hidden[i];
  let_collections_run();
}

static void reached_again_then_freed(void) {
  reached_again();
  for (size_t i = 0; i < COUNT; i++) free(shown[i]);
}

static void reached_again_then_reallocated(void) {
  reached_again();
  for (size_t i = 0; i < COUNT; i++) shown[i] = realloc(shown[i], 2 * (size_t)SIZE);
}

static SEPARATE void read_hidden(void) {
  for (size_t i = 0; i < COUNT; i++) REQUIRE(is_filled((void *)~hidden[i], SIZE, 'x'));
}

static void read_at_the_end(void) {
  hide_and_wait();
  read_hidden();
}

static void read_often(void) {
  hide_blocks();
  for (int i = 0; i < 4; i++) {
    let_collections_run();
    read_hidden();
  }
}

static void read_then_killed(void) {
  read_often();
  raise(SIGKILL);
}

static void read_by_system_call(void) {
  hide_and_wait();
  for (size_t i = 0; i < COUNT; i++) REQUIRE(write(STDOUT_FILENO, (void *)~hidden[i], 1) == 1);
}

static void changed_by_system_call(void) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  hide_and_wait();
  for (size_t i = 0; i < COUNT; i++)
    REQUIRE(write(ends[1], "y", 1) == 1 && read(ends[0], (void *)~hidden[i], 1) == 1);
  let_collections_run();
  for (size_t i = 0; i < COUNT; i++) REQUIRE(memcmp((void *)~hidden[i], "yx", 2) == 0);
}

static void *read_hidden_in_thread(void *unused) {
  read_hidden();
  return unused;
}

static void run_in_thread(void *(*run)(void *)) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
  pthread_join(thread, NULL);
}

static void read_by_other_thread(void) {
  hide_and_wait();
  run_in_thread(read_hidden_in_thread);
}

static void run_in_child(void (*run)(void)) {
  pid_t child = fork();
  if (!child) {
    run();
    _exit(0);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void read_in_child(void) {
  hide_and_wait();
  run_in_child(read_hidden);
}

static void read_after_fork(void) {
  hide_and_wait();
  run_in_child(let_collections_run);
  read_hidden();
}

static void unread_across_fork(void) {
  hide_and_wait();
  run_in_child(let_collections_run);
  let_collections_run();
}

/* Either call makes /proc/self/pagemap unreadable. */
static void read_after_setuid(void) {
  REQUIRE(getuid() ? prctl(PR_SET_DUMPABLE, 0) == 0 : setuid(NOBODY) == 0);
  read_at_the_end();
}

static sigjmp_buf fault_return;
static volatile sig_atomic_t fault_count;

static void handle_fault(int number) {
  fault_count++;
  siglongjmp(fault_return, number);
}

static void read_with_own_fault_handler(void) {
  REQUIRE(signal(SIGSEGV, handle_fault) != SIG_ERR);
  volatile char *guard = mmap(NULL, PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  read_at_the_end();
  if (!sigsetjmp(fault_return, 1)) *guard = 1;
  REQUIRE(fault_count == 1);
}

static SEPARATE void hide_one_block(size_t size) {
  hidden[0] = ~(uintptr_t)memset(obtain(size), 'x', size);
}

static SEPARATE void leak_small_blocks(size_t count) {
  while (count--) ESCAPE(memset(obtain(SMALL_SIZE), '#', SMALL_SIZE));
}

static void read_one_among_leaks(void) {
  leak_small_blocks(300000);
  hide_one_block(SMALL_SIZE);
  leak_small_blocks(300000);
  REQUIRE(*(volatile char *)~hidden[0] == 'x');
}

/* Each iteration allocates a block that stays reachable, and one that leaks or is hidden. The two
 * have the same size, and the hidden block has the same stack as the leaks. */
static SEPARATE void hide_one_of_many(size_t count, size_t hidden_index) {
  for (size_t i = 0; i < count; i++) {
    void **node = obtain(SMALL_SIZE);
    *node = shown[0];
    shown[0] = node;
    hidden[i == hidden_index] = ~(uintptr_t)memset(obtain(SMALL_SIZE), 'x', SMALL_SIZE);
  }
}

static void read_one_from_leaking_stack(void) {
  hide_one_of_many(opaque(100000), opaque(61234));
  let_collections_run();
  REQUIRE(*(volatile char *)~hidden[1] == 'x');
}

static SEPARATE void hide_one_and_free_the_rest(size_t count, size_t hidden_index) {
  for (size_t i = 0; i < count; i++) {
    void *block = memset(obtain(SMALL_SIZE), 'x', SMALL_SIZE);
    hidden[i == hidden_index] = ~(uintptr_t)block;
    if (i != hidden_index) free(block);
  }
}

static void read_one_from_freeing_stack(void) {
  hide_one_and_free_the_rest(opaque(100000), opaque(61234));
  let_collections_run();
  REQUIRE(*(volatile char *)~hidden[1] == 'x');
}

static SEPARATE void hide_reallocated_block(void) {
  hidden[0] = ~(uintptr_t)realloc(memset(obtain(SIZE), 'x', SIZE), SMALL_SIZE);
}

static void read_reallocated_block(void) {
  hide_reallocated_block();
  let_collections_run();
  REQUIRE(is_filled((void *)~hidden[0], SMALL_SIZE, 'x'));
}

static SEPARATE void hide_one_based_vectors(void) {
  for (size_t i = 0; i < COUNT; i++) hidden[i] = (uintptr_t)memset(obtain(SIZE), 'x', SIZE) - 8;
}

/* Each handle points into the padding of the block before its own. */
static void read_one_based_vectors(void) {
  hide_one_based_vectors();
  let_collections_run();
  for (size_t i = 0; i < COUNT; i++) REQUIRE(is_filled((void *)(hidden[i] + 8), SIZE, 'x'));
}

/* The collector would try the base with the index beside it, and keep the block. */
static void read_through_derived_base(void) {
  hide_one_block(SIZE);
  volatile uintptr_t index = 123456789;
  volatile uintptr_t base = ~hidden[0] - index;
  let_collections_run();
  REQUIRE(*(volatile char *)(base + index) == 'x');
}

/* After a large block, the next collection is due only after another eighth of its size. */
static SEPARATE void force_collection(void) {
  wipe_stack();
  free(obtain(GIB));
}

static SEPARATE void hide_sparse_block(void) {
  char *block = calloc(1, GIB);
  REQUIRE(block);
  memset(block + 5 * MIB, 'x', 2 * MIB);
  hidden[0] = ~(uintptr_t)block;
}

static SEPARATE void verify_sparse_block(void) {
  const char *block = (const char *)~hidden[0];
  REQUIRE(is_filled(block + 4 * MIB, MIB, 0) && is_filled(block + 5 * MIB, 2 * MIB, 'x'));
}

static void read_large_block(void) {
  hide_sparse_block();
  for (int i = 0; i < 2; i++) {
    force_collection();
    verify_sparse_block();
  }
}

static void large_block_freed_and_reused(void) {
  hide_one_block(8 * MIB);
  /* Keeps the hole short, so that it is purged and not unmapped. */
  shown[0] = obtain(8 * MIB);
  force_collection();
  free((void *)~hidden[0]);
  /* calloc relies on memory that was given back being zero. */
  malloc_trim(0);
  REQUIRE(is_filled(opaque_pointer(calloc(1, 8 * MIB)), 8 * MIB, 0));
}

static SEPARATE void hide_aligned_pages(void) {
  hidden[0] = ~(uintptr_t)memset(aligned_alloc(PAGE_SIZE, PAGE_SIZE), 'x', PAGE_SIZE);
}

static void discarded(void) {
  hide_aligned_pages();
  let_collections_run();
  REQUIRE(madvise((void *)~hidden[0], PAGE_SIZE, MADV_DONTNEED) == 0);
  REQUIRE(is_filled((void *)~hidden[0], PAGE_SIZE, 0));
}

/* Live strings of every length lie between leaked blocks of the same stack and size. */
static void strings_beside_leaks(void) {
  enum { STRING_COUNT = 20000, MAX_LENGTH = 64 };
  static char *strings[STRING_COUNT];
  for (size_t i = 0; i < 2 * (size_t)STRING_COUNT; i++) {
    size_t length = i / 2 % MAX_LENGTH;
    char *string = memset(obtain(length + 1), 's', length);
    string[length] = '\0';
    strings[i / 2] = string;
  }
  let_collections_run();
  for (size_t i = 0; i < STRING_COUNT; i++)
    REQUIRE(strlen(strings[i]) == i % MAX_LENGTH && !strchr(strings[i], 'x'));
}

static void prefetched(void) {
  hide_and_wait();
  for (size_t i = 0; i < COUNT; i++) __builtin_prefetch((void *)~hidden[i]);
}

/* The only pointer is to the last byte that malloc_usable_size allows. */
static SEPARATE void keep_last_usable_byte(void) {
  char *block = (char *)obtain(SMALL_SIZE);
  shown[0] = block + malloc_usable_size(block) - 1;
}

static void usable_size_is_used(void) {
  keep_last_usable_byte();
  let_collections_run();
  *(volatile char *)shown[0] = 'x';
}

/* Leaves copies of the address far below the frames of later calls. */
static SEPARATE void hide_in_deep_frame(void) {
  void *volatile copies[8192];
  hide_one_block(SIZE);
  copies[0] = (void *)~hidden[0];
  ESCAPE(copies);
}

static void *read_despite_dead_frame_in_thread(void *unused) {
  hide_in_deep_frame();
  let_collections_run();
  REQUIRE(*(volatile char *)~hidden[0] == 'x');
  return unused;
}

static void read_despite_dead_frame(void) { read_despite_dead_frame_in_thread(NULL); }

static void read_despite_dead_frame_of_thread(void) {
  run_in_thread(read_despite_dead_frame_in_thread);
}

static void run_collections_in_coroutine(void *unused, struct range saved) {
  (void)unused, (void)saved;
  let_collections_run();
}

/* The only pointer is in a live frame that lies below the coroutine's stack. */
static SEPARATE void hold_and_switch(uintptr_t stack_end) {
  char *volatile holder[2048];
  holder[0] = memset(obtain(SIZE), 'x', SIZE);
  wipe_stack();
  stack_switch_and_call(NULL, run_collections_in_coroutine, stack_end);
  REQUIRE(*holder[0] == 'x');
}

static void coroutine_without_makecontext(void) {
  _Alignas(64) char stack[64 * KIB] = "";
  hold_and_switch((uintptr_t)stack + sizeof stack);
  ESCAPE(stack);
}

static void leaked_at_exit(void) { lose_and_litter(SIZE); }

static void memfd_is_lethal(void) {
  answer_call_with(SYS_memfd_create, SECCOMP_RET_KILL_PROCESS);
  read_at_the_end();
}

static void memfd_fails(void) {
  answer_call_with(SYS_memfd_create, SECCOMP_RET_ERRNO | EPERM);
  read_at_the_end();
}

static void file_size_is_limited(void) {
  REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB}) == 0);
  hide_one_block(2 * MIB);
  force_collection();
}

static void lock_memory(void) {
  enum { EXIT_SKIPPED = 77 };
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) _exit(EXIT_SKIPPED);
}

static void locked_while_watched(void) {
  hide_and_wait();
  lock_memory();
}

static void locked_from_the_start(void) {
  lock_memory();
  hide_and_wait();
}

static void forgotten(void) { hide_and_wait(); }

static void freed_before_and_in_a_child(void) {
  freed();
  run_in_child(freed);
}

static void freed_then_killed(void) {
  freed();
  raise(SIGKILL);
}

static void *keep_a_list(void *unused) {
  void **head = NULL;
  for (int i = 0; i < 20000; i++) {
    void **node = realloc(obtain(16), 100);
    *node = head;
    head = node;
  }
  for (void **next; head; head = next) {
    next = *head;
    free(head);
  }
  return unused;
}

static void honest_threads(void) {
  pthread_t threads[4];
  for (size_t i = 0; i < 4; i++) REQUIRE(pthread_create(&threads[i], NULL, keep_a_list, NULL) == 0);
  for (size_t i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

int main(int count, char **arguments) {
  static const struct leak_case cases[] = {LEAK_CASE(freed),
                                           LEAK_CASE(reallocated),
                                           LEAK_CASE(changed_at_the_end),
                                           LEAK_CASE(changed_often),
                                           LEAK_CASE(reached_again),
                                           LEAK_CASE(reached_again_then_freed),
                                           LEAK_CASE(reached_again_then_reallocated),
                                           LEAK_CASE(read_at_the_end),
                                           LEAK_CASE(read_often),
                                           LEAK_CASE(read_then_killed),
                                           LEAK_CASE(read_by_system_call),
                                           LEAK_CASE(changed_by_system_call),
                                           LEAK_CASE(read_by_other_thread),
                                           LEAK_CASE(read_in_child),
                                           LEAK_CASE(read_after_fork),
                                           LEAK_CASE(unread_across_fork),
                                           LEAK_CASE(read_after_setuid),
                                           LEAK_CASE(read_with_own_fault_handler),
                                           LEAK_CASE(read_one_among_leaks),
                                           LEAK_CASE(read_one_from_leaking_stack),
                                           LEAK_CASE(read_one_from_freeing_stack),
                                           LEAK_CASE(read_reallocated_block),
                                           LEAK_CASE(read_one_based_vectors),
                                           LEAK_CASE(read_through_derived_base),
                                           LEAK_CASE(read_large_block),
                                           LEAK_CASE(large_block_freed_and_reused),
                                           LEAK_CASE(discarded),
                                           LEAK_CASE(strings_beside_leaks),
                                           LEAK_CASE(prefetched),
                                           LEAK_CASE(usable_size_is_used),
                                           LEAK_CASE(leaked_at_exit),
                                           LEAK_CASE(memfd_is_lethal),
                                           LEAK_CASE(memfd_fails),
                                           LEAK_CASE(file_size_is_limited),
                                           LEAK_CASE(locked_while_watched),
                                           LEAK_CASE(locked_from_the_start),
                                           LEAK_CASE(read_despite_dead_frame),
                                           LEAK_CASE(read_despite_dead_frame_of_thread),
                                           LEAK_CASE(coroutine_without_makecontext),
                                           LEAK_CASE(forgotten),
                                           LEAK_CASE(freed_before_and_in_a_child),
                                           LEAK_CASE(freed_then_killed),
                                           LEAK_CASE(honest_threads),
                                           {0}};
  return run_leak_case(cases, arguments[count - 1]);
}
// NOLINTEND(clang-analyzer-unix.Malloc)
