/* Allocates with Gleaner's allocator, and reads the tags. Runs in the directory of the plugins. */
#include <dlfcn.h>
#include <malloc.h>

#include "heap/block.h"
#include "os/seccomp.h"
#include "programs/filter.h"
#include "sites/rules.h"
#include "sites/site_ids.h"

enum { REPEAT_COUNT = 8 };

static site_id get_tag(const void *start) {
  struct block block = block_at((uintptr_t)start);
  EXPECT(site_tags_are_enabled() && block.span);
  return *site_tags_locate(block_state(block));
}

/* Returns the start of the function that called the allocator for `block`, or 0. */
static uintptr_t get_allocating_function(const void *block) {
  struct site_frame frames[SITE_MAX_FRAMES];
  if (!site_frames(site_ids_get_site(get_tag(block)), frames)) return 0;
  return rules_find_function(frames[0].return_address).start;
}

static void enable_tagging(void) { free(opaque_pointer(malloc(4 * MIB))); }

static void *call_posix_memalign(size_t size) {
  void *block = NULL;
  EXPECT(posix_memalign(&block, 32, size) == 0);
  return block;
}

#define DEFINE_ALLOCATOR(name, call)                                                               \
  static NOINLINE void *name(size_t size) { return opaque_pointer(call); }

DEFINE_ALLOCATOR(call_malloc, malloc(size))
DEFINE_ALLOCATOR(call_calloc, calloc(size, 1))
DEFINE_ALLOCATOR(call_realloc_of_null, realloc(opaque_pointer(NULL), size))
DEFINE_ALLOCATOR(call_realloc, realloc(call_malloc(size / 4), size))
DEFINE_ALLOCATOR(call_reallocarray, reallocarray(call_malloc(size / 4), size, 1))
DEFINE_ALLOCATOR(call_memalign, memalign(256 * KIB, size))
DEFINE_ALLOCATOR(call_aligned_alloc, aligned_alloc(64, size))
DEFINE_ALLOCATOR(call_valloc, valloc(size))
DEFINE_ALLOCATOR(call_pvalloc, pvalloc(size))

static void all_functions(void) {
  void *(*const allocators[])(size_t) = {
      call_malloc,   call_calloc,        call_realloc_of_null, call_realloc, call_reallocarray,
      call_memalign, call_aligned_alloc, call_posix_memalign,  call_valloc,  call_pvalloc};
  enable_tagging();
  /* Each function reuses the blocks of the one before, whose tags it must replace. */
  for (size_t size = 20; size < 900 * KIB; size = size * 3 / 2)
    for (size_t i = 0; i < COUNT_OF(allocators); i++) {
      void *blocks[5 * REPEAT_COUNT];
      for (size_t j = 0; j < COUNT_OF(blocks); j++) blocks[j] = allocators[i](size);
      for (size_t j = 0; j < COUNT_OF(blocks); j++) {
        EXPECT(get_allocating_function(blocks[j]) == (uintptr_t)allocators[i]);
        free(blocks[j]);
      }
    }
}

static NOINLINE void *resize(void *block, size_t size) {
  return opaque_pointer(realloc(block, size));
}

/* The last sizes move by mremap, since a neighbour prevents growth in place. */
static void growing_block(void) {
  enable_tagging();
  size_t move_counts[2] = {0};
  for (size_t size = 16; size <= 64 * MIB; size *= 2) {
    void *block = resize(call_malloc(size), size + 1);
    EXPECT(get_allocating_function(block) == (uintptr_t)call_malloc);
    void *neighbour = call_malloc(size);
    uintptr_t old_address = opaque((uintptr_t)block);
    block = resize(block, 3 * size);
    bool has_moved = (uintptr_t)block != old_address;
    EXPECT(get_allocating_function(block) ==
           (has_moved ? (uintptr_t)resize : (uintptr_t)call_malloc));
    move_counts[size > 32 * MIB] += has_moved;
    free(neighbour);
    free(block);
  }
  EXPECT(move_counts[0] && move_counts[1]);
}

static void small_heap(void) {
  static void *blocks[4 * KIB];
  size_t count = 0;
  while (count < COUNT_OF(blocks) && !site_tags_are_enabled()) blocks[count++] = call_malloc(1000);
  EXPECT(count > KIB && count < COUNT_OF(blocks));
  for (size_t i = 0; i < count - 1; i++) EXPECT(get_tag(blocks[i]) == SITE_ID_NONE);
  EXPECT(get_allocating_function(blocks[count - 1]) == (uintptr_t)call_malloc);
}

static void large_first_request(void) {
  EXPECT(!site_tags_are_enabled());
  EXPECT(get_allocating_function(call_calloc(16 * MIB)) == (uintptr_t)call_calloc);
}

static void disabled(void) {
  make_garbage(16 * MIB, KIB);
  EXPECT(!site_tags_are_enabled());
}

static void replaced_plugin(void) {
  const char *const paths[] = {"./first_plugin.so", "./second_plugin.so", "./first_plugin.so"};
  site_id ids[COUNT_OF(paths)];
  void *(*functions[COUNT_OF(paths)])(void);
  enable_tagging();
  for (volatile size_t i = 0; i < COUNT_OF(paths); i++) {
    void *plugin = dlopen(paths[i], RTLD_NOW);
    EXPECT(plugin);
    functions[i] = (void *(*)(void))dlsym(plugin, "allocate_in_plugin");
    for (volatile size_t j = 0; j < REPEAT_COUNT; j++) ids[i] = get_tag(functions[i]());
    EXPECT(ids[i] != SITE_ID_NONE && functions[i] == functions[0] && dlclose(plugin) == 0);
  }
  EXPECT(ids[1] != ids[0] && ids[2] == ids[0]);
}

static NOINLINE void *allocate_below_large_frame(void) {
  char buffer[64 * KIB];
  void *block = call_malloc(1);
  opaque_pointer(buffer);
  return block;
}

static void filtered(void) {
  enable_tagging();
  answer_call_with(SYS_readlinkat, SECCOMP_RET_KILL_PROCESS);
  answer_call_with(SYS_rt_sigprocmask, SECCOMP_RET_KILL_PROCESS);
  EXPECT(seccomp_is_lethal(SYS_rt_sigprocmask));
  /* Its caller's frame is on a page that has not been probed. */
  EXPECT(get_tag(allocate_below_large_frame()) == SITE_ID_NONE);
  /* A frame in a module that is new to the library. */
  EXPECT(strdup("text"));
}

SCENARIO_MAIN(SCENARIO(all_functions), SCENARIO(growing_block), SCENARIO(small_heap),
              SCENARIO(large_first_request), SCENARIO(disabled), SCENARIO(replaced_plugin),
              SCENARIO(filtered))
