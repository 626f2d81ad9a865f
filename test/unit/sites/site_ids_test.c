/* Which allocation contexts get the same id, and which do not. */
#include "sites/site_ids.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coroutine.h"
#include "sites/rules.h"
#include "sites/writer.h"

/* Prevents a tail call, and the merging of functions that differ in `value`. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone, noinline))
#else
#define UNOPTIMISED __attribute__((optimize("O0"), noinline))
#endif

/* Enough to create a context's trace, and then to use it. */
enum { REPEAT_COUNT = 8 };

static __thread site_id last_id;
static __thread size_t inline_match_count;

/* Stands for malloc. */
static NOINLINE void probe(void) {
  const struct trace *trace = site_ids_match_guess(__builtin_frame_address(0));
  inline_match_count += trace != NULL;
  last_id = trace ? trace->site_id : site_ids_capture(__builtin_frame_address(0));
}

typedef void function(void);

static size_t get_depth(site_id id) {
  struct site_frame frames[SITE_MAX_FRAMES];
  return site_frames(site_ids_get_site(id), frames);
}

/* Returns the ids of two call sites of `callee`, after asserting that they do not change. */
static NOINLINE void call_from_two_sites(function *callee, site_id ids[2]) {
  for (volatile size_t i = 0; i < REPEAT_COUNT; i++) {
    callee();
    site_id first_id = last_id;
    callee();
    cr_assert(!ids[0] || (ids[0] == first_id && ids[1] == last_id));
    ids[0] = first_id;
    ids[1] = last_id;
    cr_assert(ids[0] != SITE_ID_NONE && ids[1] != SITE_ID_NONE);
  }
}

static bool separates_callers(function *callee) {
  site_id ids[2] = {0};
  call_from_two_sites(callee, ids);
  return ids[0] != ids[1];
}

static volatile size_t alloca_bytes = 16;

#define DEFINE_WRAPPER(attributes, name, callee, kept)                                             \
  static attributes void name(void) {                                                              \
    const void *value = (kept);                                                                    \
    callee();                                                                                      \
    KEEP(value);                                                                                   \
  }

/* Defines `name`, an array of wrappers with 1 to 5 frames. */
#define DEFINE_WRAPPERS(name, attributes, kept)                                                    \
  DEFINE_WRAPPER(attributes, name##_1, probe, kept)                                                \
  DEFINE_WRAPPER(attributes, name##_2, name##_1, kept)                                             \
  DEFINE_WRAPPER(attributes, name##_3, name##_2, kept)                                             \
  DEFINE_WRAPPER(attributes, name##_4, name##_3, kept)                                             \
  DEFINE_WRAPPER(attributes, name##_5, name##_4, kept)                                             \
  static function *const name[] = {name##_1, name##_2, name##_3, name##_4, name##_5};

DEFINE_WRAPPERS(optimised, NOINLINE, NULL)
DEFINE_WRAPPERS(unoptimised, UNOPTIMISED, NULL)
DEFINE_WRAPPERS(variable_size, NOINLINE, alloca(alloca_bytes = alloca_bytes % 112 + 16))

static void start(void) { cr_assert(site_ids_start()); }

TestSuite(site_ids, .init = start);

Test(site_ids, callers_of_up_to_four_wrappers_get_distinct_ids) {
  function *const *const styles[] = {optimised, unoptimised, variable_size};
  for (size_t style = 0; style < COUNT_OF(styles); style++)
    for (size_t depth = 1; depth <= CONTEXT_MAX_FRAMES; depth++)
      cr_expect_eq(separates_callers(styles[style][depth - 1]), depth < CONTEXT_MAX_FRAMES,
                   "style %zu, %zu wrappers", style, depth);
}

DEFINE_WRAPPER(NOINLINE, other_2, optimised_1, "2")
DEFINE_WRAPPER(NOINLINE, other_3, optimised_2, "3")

static function *volatile inner_function;
DEFINE_WRAPPER(NOINLINE, indirect_1, inner_function, "1")

Test(site_ids, contexts_that_differ_in_one_middle_frame_get_distinct_ids) {
  function *const callees[] = {optimised_2, other_2, optimised_3, other_3};
  site_id ids[COUNT_OF(callees)] = {0};
  for (volatile size_t i = 0; i < 1000 * COUNT_OF(callees); i++) {
    size_t index = i % COUNT_OF(callees);
    inner_function = callees[index];
    indirect_1();
    cr_assert(!ids[index] || ids[index] == last_id);
    ids[index] = last_id;
  }
  cr_assert_eq(site_ids_get_count(), 1 + COUNT_OF(callees));
}

Test(site_ids, the_site_of_an_id_has_the_frames_of_its_context) {
  cr_assert_eq(site_ids_get_count(), 1);
  cr_assert_eq(site_ids_get_site(SITE_ID_NONE), SITE_UNKNOWN);
  optimised_5();
  cr_assert_eq(site_ids_get_count(), last_id + 1U);
  struct site_frame frames[SITE_MAX_FRAMES];
  cr_assert_eq(site_frames(site_ids_get_site(last_id), frames), CONTEXT_MAX_FRAMES);
  for (size_t i = 0; i < CONTEXT_MAX_FRAMES; i++)
    cr_assert_eq(rules_find_function(frames[i].return_address).start, (uintptr_t)optimised[i]);
}

Test(site_ids, main_ends_the_context) {
  rules_set_main((uintptr_t)optimised_2);
  cr_assert_not(separates_callers(optimised_2));
  cr_assert_eq(get_depth(last_id), 2);
}

static NOINLINE void build_tree(unsigned depth) {
  optimised_1();
  if (depth) build_tree(depth - 1);
  KEEP(depth);
  if (depth) build_tree(depth - 1);
  KEEP(depth + 1);
}

Test(site_ids, recursion_does_not_multiply_ids) {
  build_tree(12);
  /* The first context was complete before the recursion showed. */
  cr_assert_eq(site_ids_get_count(), 1 + 2);
  cr_assert_eq(get_depth(last_id), 2);
#ifndef __SANITIZE_ADDRESS__ /* Its frames have links. */
  cr_assert_gt(inline_match_count, 8000);
#endif
  cr_assert(separates_callers(optimised_1), "the wrapper is not recursive");
}

Test(site_ids, a_cached_context_is_shortened_once_its_function_recurses) {
  site_id ids[2 * REPEAT_COUNT];
  for (volatile size_t i = 0; i < COUNT_OF(ids); i++) {
    build_tree(i == REPEAT_COUNT);
    ids[i] = last_id;
  }
  cr_assert_eq(get_depth(ids[REPEAT_COUNT - 1]), CONTEXT_MAX_FRAMES);
  cr_assert_eq(ids[COUNT_OF(ids) - 1], ids[REPEAT_COUNT]);
}

/* Four levels of 17 call sites each make 83,521 contexts. */
enum { FAN_OUT = 17, PATH_COUNT = FAN_OUT * FAN_OUT * FAN_OUT * FAN_OUT };

#define CASE(callee, n)                                                                            \
  case n:                                                                                          \
    callee(path / FAN_OUT);                                                                        \
    __asm__ volatile("# " #n);                                                                     \
    break;
#define FOUR_CASES(callee, n)                                                                      \
  CASE(callee, n) CASE(callee, (n) + 1) CASE(callee, (n) + 2) CASE(callee, (n) + 3)
#define DEFINE_LEVEL(name, callee)                                                                 \
  static NOINLINE void name(size_t path) {                                                         \
    switch (path % FAN_OUT) {                                                                      \
      FOUR_CASES(callee, 0)                                                                        \
      FOUR_CASES(callee, 4)                                                                        \
      FOUR_CASES(callee, 8) FOUR_CASES(callee, 12) default : CASE(callee, 16)                      \
    }                                                                                              \
  }

static NOINLINE void level_0(size_t path) {
  probe();
  KEEP(path);
}

DEFINE_LEVEL(level_1, level_0)
DEFINE_LEVEL(level_2, level_1)
DEFINE_LEVEL(level_3, level_2)
DEFINE_LEVEL(level_4, level_3)

Test(site_ids, overflow_gives_no_id_and_keeps_the_earlier_ones) {
  for (size_t round = 0; round < 4; round++)
    for (size_t path = 0; path < PATH_COUNT; path++) {
      level_4(path);
      if (last_id != (path + 1 < SITE_ID_COUNT ? path + 1 : SITE_ID_NONE))
        cr_assert_fail("path %zu has id %d in round %zu", path, last_id, round);
    }
  cr_assert_eq(site_ids_get_count(), SITE_ID_COUNT);
}

enum { SHARED_PATH_COUNT = 3000 };

static void *record_ids(void *ids) {
  for (size_t i = 0; i < (size_t)REPEAT_COUNT * SHARED_PATH_COUNT; i++) {
    level_4(i % SHARED_PATH_COUNT);
    ((site_id *)ids)[i] = last_id;
  }
  return NULL;
}

Test(site_ids, threads_agree_on_ids) {
  static site_id ids[4][REPEAT_COUNT][SHARED_PATH_COUNT];
  pthread_t threads[COUNT_OF(ids)];
  for (size_t i = 0; i < COUNT_OF(ids); i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, record_ids, ids[i]), 0);
  for (size_t i = 0; i < COUNT_OF(ids); i++) pthread_join(threads[i], NULL);
  cr_assert_eq(site_ids_get_count(), 1 + SHARED_PATH_COUNT);
  for (size_t i = 0; i < COUNT_OF(ids); i++)
    for (size_t round = 0; round < REPEAT_COUNT; round++)
      cr_assert_arr_eq(ids[i][round], ids[0][0], sizeof ids[0][0]);
}

Test(site_ids, a_forked_child_gets_the_same_ids) {
  sites_start();
  level_4(0);
  level_4(1);
  sites_before_fork();
  pid_t child = fork();
  sites_after_fork(child == 0);
  if (child == 0) {
    level_4(1);
    site_id old_id = last_id;
    level_4(2);
    _exit(old_id != 2 || last_id != 3 || get_depth(old_id) != CONTEXT_MAX_FRAMES);
  }
  int status = -1;
  waitpid(child, &status, 0);
  cr_assert_eq(status, 0);
}

Test(site_ids, reentry_gives_no_id_and_caches_nothing) {
  for (volatile size_t i = 0; i <= REPEAT_COUNT; i++) {
    bool is_writing = i < REPEAT_COUNT && writer_enter();
    optimised_5();
    if (is_writing) writer_leave();
    cr_assert_eq(last_id == SITE_ID_NONE, is_writing);
  }
}

static void probe_in_handler(int number) {
  probe();
  KEEP(number);
}

Test(site_ids, a_signal_frame_ends_the_context) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = probe_in_handler}, NULL);
  for (size_t i = 0; i < REPEAT_COUNT; i++) (void)raise(SIGUSR1);
  cr_assert_eq(site_ids_get_count(), 2);
  cr_assert_eq(get_depth(last_id), 2);
}

/* push %rbp; call *%rdi; pop %rbp; ret */
static const char calling_code[] = "\x55\xff\xd7\x5d\xc3";
typedef void calling_function(function *callee);

calling_function call_without_table;
__asm__(".pushsection .text\n"
        "call_without_table: push %rbp; call *%rdi; pop %rbp; ret\n"
        ".popsection");

/* Returns `count` consecutive copies of calling_code. */
static char *generate_code(size_t count) {
  size_t size = align_up(count * sizeof calling_code, PAGE_BYTES);
  char *code = map_guarded_pages(size);
  for (size_t i = 0; i < count; i++)
    memcpy(code + i * sizeof calling_code, calling_code, sizeof calling_code);
  cr_assert_eq(mprotect(code, size, PROT_READ | PROT_EXEC), 0);
  return code;
}

Test(site_ids, a_caller_without_a_table_has_no_id_and_ends_the_context_of_a_wrapper) {
  calling_function *const callers[] = {call_without_table, (calling_function *)generate_code(1)};
  for (size_t i = 0; i < REPEAT_COUNT * COUNT_OF(callers); i++) {
    callers[i % COUNT_OF(callers)](probe);
    cr_assert_eq(last_id, SITE_ID_NONE);
    callers[i % COUNT_OF(callers)](optimised_1);
    cr_assert_eq(last_id, 1 + i % COUNT_OF(callers));
    cr_assert_eq(get_depth(last_id), 2);
  }
}

Test(site_ids, generated_callers_cannot_use_up_all_ids) {
  char *code = generate_code(SITE_ID_COUNT);
  for (size_t i = 0; i < SITE_ID_COUNT; i++)
    ((calling_function *)(code + i * sizeof calling_code))(optimised_1);
  cr_assert_eq(last_id, SITE_ID_NONE);
  cr_assert(separates_callers(optimised_1));
}

Test(site_ids, a_coroutine_with_three_kibibytes_of_stack) {
  for (size_t i = 0; i < REPEAT_COUNT; i++) {
    run_on_stack(optimised_1, 3 * KIB);
    cr_assert_eq(last_id, 1);
  }
}

static void call_through_lying_frame(void) { lying_frame(optimised_1); }

/* The stacks are aligned alike, so that they share their guesses. */
static void run_with_words_above_stack(bool are_readable) {
  enum { ALIGNMENT = 64 * KIB };
  char *top =
      (char *)align_up((uintptr_t)map_guarded_pages(3 * (size_t)ALIGNMENT) + ALIGNMENT, ALIGNMENT);
  for (size_t i = 0; i < PAGE_BYTES / sizeof(uintptr_t); i++) ((uintptr_t *)top)[i] = 12345;
  if (!are_readable) cr_assert_eq(mprotect(top, PAGE_BYTES, PROT_NONE), 0);
  run_coroutine(call_through_lying_frame, top - PAGE_BYTES - EXTRA_STACK_BYTES, PAGE_BYTES);
}

Test(site_ids, a_word_beyond_one_stack_is_not_read_beyond_another) {
  for (size_t i = 0; i < REPEAT_COUNT; i++) run_with_words_above_stack(true);
  run_with_words_above_stack(false);
  cr_assert_eq(get_depth(last_id), 2);
}
