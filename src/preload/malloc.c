/* The functions that allocate and free, with glibc's behaviour. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "os/cpu.h"
#include "os/lanes.h"
#include "os/stack.h"
#include "preload/export.h"
#include "runtime/allocate.h"
#include "runtime/listener.h"
#include "runtime/noted.h"
#include "runtime/release.h"
#include "runtime/start.h"
#include "runtime/watch.h"

/* In the function that the program called, or in one that took its place by a tail call. That
 * function's frame must outlast the callee, so the callee cannot be a tail call too. */
#define CALLER(function) ((struct caller){__builtin_frame_address(0), function})

/* The value that __builtin_frame_address(0) would have, without the push of the frame pointer,
 * which could leave one of the program's pointers in a dead stack slot. Only gcc omits it. */
#define UNSAVED_FRAME() ((const uintptr_t *)__builtin_dwarf_cfa() - 2)

static NOINLINE void *fail(void) {
  errno = ENOMEM;
  return NULL;
}

/* A stale pointer in a gap of our frames would be there again at every collection, so each is
 * followed by a wipe. The caller keeps nothing in its own frame, which so has no gaps. */
static ALWAYS_INLINE void *conclude(void *block) {
  if (UNLIKELY(!block)) return fail();
  if (LIKELY(!this_thread.has_collected)) return block;
  this_thread.has_collected = false;
  return stack_wipe_and_give(block);
}

static NOINLINE void *allocate_plain_and_tag(size_t size, struct caller caller) {
  pending_tag tag = tagging_begin(caller.frame);
  void *block = runtime_keeps_notes()
                    ? noted_allocate(size, caller)
                    : allocate(&(struct heap_request){size, BLOCK_ALIGNMENT,
                                                      caller.function == RECORD_CALLOC});
  return tagging_finish(block, tag, caller.frame);
}

static NOINLINE void *allocate_plain(size_t size, struct caller caller) {
  if (UNLIKELY(listener_is_displaced())) listener_take_signal_back();
  runtime_start();
  if (watch_is_on()) return noted_allocate(size, caller);
  /* The gaps in the next frames will be scanned, and hold the registers that a capture saved. */
  if (UNLIKELY(budget_is_spent(size))) stack_wipe_and_give(NULL);
  return allocate_plain_and_tag(size, caller);
}

static NOINLINE void *malloc_slowly(size_t size, enum record_allocator function) {
  return conclude(allocate_plain(size, CALLER(function)));
}

/* `size` is the request, which is below CLASS_REQUEST_LIMIT. */
static ALWAYS_INLINE void *clear_block(char *block, size_t size) {
  if (size >= 4 * sizeof(lanes)) return memset(block, 0, class_block_size(class_of(size)));
  size_t last = align_down(size, sizeof(lanes));
  size_t second = align_down(last / 2, sizeof(lanes));
  lanes_store(block, (lanes){0});
  lanes_store(block + second, (lanes){0});
  lanes_store(block + last - second, (lanes){0});
  lanes_store(block + last, (lanes){0});
  return block;
}

/* `bin` is not empty, and the capture does not allocate. */
static ALWAYS_INLINE void *capture_and_pop(struct bin *bin, const void *frame) {
  site_id id = site_ids_capture(frame);
  return tagging_pop_block(bin, bin->top, site_tags_origin, id);
}

/* Both are reached by a tail call. */
static NOINLINE void *malloc_after_guess_miss(struct bin *bin) {
  return capture_and_pop(bin, __builtin_frame_address(0));
}

static NOINLINE void *calloc_after_guess_miss(struct bin *bin, size_t size) {
  return clear_block(capture_and_pop(bin, __builtin_frame_address(0)), size);
}

/* Must fit the caller-saved registers: a push would leave one of the program's pointers in a dead
 * stack slot. */
static ALWAYS_INLINE void *malloc_from_class(size_t size, enum record_allocator function,
                                             unsigned size_class) {
  bool is_calloc = function == RECORD_CALLOC;
  struct bin *bin = &this_thread.for_malloc->bins[size_class];
  struct slot *top = bin->top;
  if (UNLIKELY(top == bin->bottom)) return malloc_slowly(size, function);
  uintptr_t origin = site_tags_get_origin();
  void *block = NULL;
  if (LIKELY(origin)) {
    const struct trace *trace = site_ids_match_guess(UNSAVED_FRAME());
    if (UNLIKELY(!trace))
      return is_calloc ? calloc_after_guess_miss(bin, size) : malloc_after_guess_miss(bin);
    block = tagging_pop_block(bin, top, origin, trace->site_id);
  } else {
    /* The bin's blocks were cached before tagging was enabled, so none has a tag. */
    block = bin_pop(bin);
  }
  return is_calloc ? clear_block(block, size) : block;
}

static ALWAYS_INLINE void *malloc_for(size_t size, enum record_allocator function) {
  unsigned size_class = 0;
  if (LIKELY(size < SMALL_REQUEST_LIMIT))
    size_class = class_of_small(size);
  else if (size < CLASS_REQUEST_LIMIT)
    size_class = class_of(size);
  else
    return malloc_slowly(size, function);
  return malloc_from_class(size, function, size_class);
}

EXPORT void *malloc(size_t size) { return malloc_for(size, RECORD_MALLOC); }

static NOINLINE void free_slowly(void *block) {
  if (block && !try_hold(block))
    (runtime_keeps_notes() ? noted_release : release)(block, __builtin_frame_address(0));
  keep_alive(NULL);
}

static ALWAYS_INLINE void free_inline(void *block) {
  if (UNLIKELY(!cache_try_free(this_thread.for_free, block))) free_slowly(block);
}

EXPORT void free(void *block) { free_inline(block); }

/* An overflow becomes a size that no allocation can have. */
static ALWAYS_INLINE size_t product(size_t count, size_t size) {
  size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

EXPORT void *calloc(size_t count, size_t size) {
  size_t bytes = product(count, size);
  if (UNLIKELY(listener_is_displaced())) return malloc_slowly(bytes, RECORD_CALLOC);
  return malloc_for(bytes, RECORD_CALLOC);
}

static NOINLINE void *reallocate_and_tag(void *block, size_t size, struct caller caller) {
  pending_tag tag = tagging_begin(caller.frame);
  void *result = runtime_keeps_notes() ? noted_reallocate(block, size, caller)
                                       : reallocate(block, size, caller.frame);
  return result == block ? result : tagging_finish(result, tag, caller.frame);
}

static NOINLINE void *realloc_slowly(void *block, size_t size, enum record_allocator function) {
  return conclude(
      (watch_is_on() ? noted_reallocate : reallocate_and_tag)(block, size, CALLER(function)));
}

/* Separate, so that realloc of NULL saves no registers. Reached by a tail call. */
static NOINLINE void *realloc_block(void *block, size_t size, enum record_allocator function) {
  void *result = try_reallocate(block, size, __builtin_frame_address(0));
  return LIKELY(result) ? result : realloc_slowly(block, size, function);
}

static ALWAYS_INLINE void *realloc_for(void *block, size_t size, enum record_allocator function) {
  if (!block) return malloc_for(size, function);
  if (LIKELY(size)) return realloc_block(block, size, function);
  free_inline(block);
  return NULL;
}

EXPORT void *realloc(void *block, size_t size) { return realloc_for(block, size, RECORD_REALLOC); }

EXPORT void *reallocarray(void *block, size_t count, size_t size) {
  return realloc_for(block, product(count, size), RECORD_REALLOCARRAY);
}

static NOINLINE void *allocate_aligned_and_tag(size_t size, size_t alignment,
                                               struct caller caller) {
  pending_tag tag = tagging_begin(caller.frame);
  void *block = runtime_keeps_notes() ? noted_allocate_aligned(size, alignment, caller)
                                      : allocate(&(struct heap_request){size, alignment, false});
  return tagging_finish(block, tag, caller.frame);
}

/* Like glibc's, it rounds an alignment up to a power of two. */
static ALWAYS_INLINE void *allocate_aligned(size_t alignment, size_t size, struct caller caller) {
  if (alignment > SIZE_MAX / 2 + 1) {
    errno = EINVAL;
    return NULL;
  }
  alignment = (size_t)2 << highest_bit(max_size(alignment, BLOCK_ALIGNMENT) - 1);
  runtime_start();
  return conclude(
      (watch_is_on() ? noted_allocate_aligned : allocate_aligned_and_tag)(size, alignment, caller));
}

EXPORT void *memalign(size_t alignment, size_t size) {
  return allocate_aligned(alignment, size, CALLER(RECORD_MEMALIGN));
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
  return allocate_aligned(alignment, size, CALLER(RECORD_ALIGNED_ALLOC));
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
  void *block = allocate_aligned(alignment, size, CALLER(RECORD_POSIX_MEMALIGN));
  if (!block) return ENOMEM;
  *result = block;
  return 0;
}

EXPORT void *valloc(size_t size) {
  return allocate_aligned(PAGE_BYTES, size, CALLER(RECORD_VALLOC));
}

EXPORT void *pvalloc(size_t size) {
  return allocate_aligned(PAGE_BYTES, max_size(size, align_up(size, PAGE_BYTES)),
                          CALLER(RECORD_PVALLOC));
}

EXPORT size_t malloc_usable_size(void *start) {
  struct block block = block_at((uintptr_t)start);
  /* An audit ignores pointers into padding, so the program must not use any. */
  if (block.span && runtime_options.mode == MODE_AUDIT) return block_requested_size(block);
  return block.span ? block_range(block).end - (uintptr_t)start - SPARE_BYTES : 0;
}

/* The sizes that these are given say nothing that the heap does not know. */
EXPORT_ALIAS(free_sized, free);
EXPORT_ALIAS(free_aligned_sized, free);
EXPORT_ALIAS(cfree, free);

/* Programs that wrap malloc reach the one beneath by these names. */
EXPORT_ALIAS(__libc_malloc, malloc);
EXPORT_ALIAS(__libc_free, free);
EXPORT_ALIAS(__libc_calloc, calloc);
EXPORT_ALIAS(__libc_realloc, realloc);
EXPORT_ALIAS(__libc_memalign, memalign);
EXPORT_ALIAS(__libc_valloc, valloc);
EXPORT_ALIAS(__libc_pvalloc, pvalloc);
