#include "collect/thread_stacks.h"

#include <pthread.h>

#include "os/cpu.h"
#include "os/fault.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/table.h"
#include "roots/dead_stack.h"
#include "roots/list.h"
#include "roots/memory.h"

enum owner { OWNER_UNKNOWN, OWNER_KERNEL, OWNER_LIBC, OWNER_PROGRAM };

/* libc keeps the stacks of finished threads and hands them to new ones, each with the thread's
 * control block at its top. So there is one entry for each place of a control block. */
struct thread_stack {
  _Atomic enum owner owner; /* Unknown while the rest is being written. */
  bool is_result_dropped;
  uintptr_t thread_pointer;
  struct range range;
  const struct stopped_thread *thread; /* During a check; NULL if it has finished. */
};

static struct lock lock;
static struct region stacks = {.limit = GIB};
static struct table by_thread_pointer = {.memory.limit = GIB};

static struct region dead_parts = {.limit = GIB};
static struct region trimmed = {.limit = 16 * GIB};

static struct thread_stack *all_stacks(void) { return (struct thread_stack *)stacks.base; }
static size_t stack_count(void) { return stacks.used / sizeof(struct thread_stack); }

static struct thread_stack *stack_of(uintptr_t thread_pointer) {
  return (struct thread_stack *)table_get(&by_thread_pointer, thread_pointer);
}

static void note(struct range range, enum owner owner) {
  uintptr_t thread_pointer = pthread_self();
  lock_acquire(&lock);
  struct thread_stack *stack = stack_of(thread_pointer);
  if (!stack && (stack = region_append(&stacks, sizeof *stack)) &&
      !table_put(&by_thread_pointer, thread_pointer, (uintptr_t)stack))
    stack = NULL;
  if (stack) {
    stack->owner = OWNER_UNKNOWN;
    stack->is_result_dropped = false;
    stack->thread_pointer = thread_pointer;
    stack->range = range;
    stack->owner = owner;
  }
  lock_release(&lock);
}

void thread_stacks_note_main(void) {
  uintptr_t top = (uintptr_t)__libc_stack_end;
  note((struct range){top, top}, OWNER_KERNEL);
}

void thread_stacks_note_own(struct range stack, bool is_libcs) {
  note(stack, is_libcs ? OWNER_LIBC : OWNER_PROGRAM);
}

void thread_stacks_drop_result(uintptr_t thread_pointer) {
  lock_acquire(&lock);
  struct thread_stack *stack = stack_of(thread_pointer);
  if (stack) stack->is_result_dropped = true;
  lock_release(&lock);
}

void thread_stacks_before_fork(void) { lock_acquire(&lock); }

void thread_stacks_after_fork(bool lost_threads) {
  /* The parent's other threads have not finished, and the child may use what is on their stacks. */
  for (size_t i = 0; lost_threads && i < stack_count(); i++)
    if (all_stacks()[i].thread_pointer != pthread_self()) all_stacks()[i].owner = OWNER_UNKNOWN;
  lock_release(&lock);
}

/* libc may have unmapped the stack, and the program mapped something else there. */
static bool has_control_block(const struct thread_stack *stack) {
  uintptr_t self = 0;
  return fault_copy(&self, (const void *)stack->thread_pointer, sizeof self) &&
         self == stack->thread_pointer;
}

static struct range dead_part(const struct thread_stack *stack) {
  struct range range = stack->range;
  struct range none = {0, 0};
  if (stack->owner == OWNER_UNKNOWN) return none;
  if (stack->thread) {
    uintptr_t stack_pointer = stack->thread->stack_pointer;
    bool is_on_it = stack_pointer >= range.start && stack_pointer <= range.end;
    if (!is_on_it || is_on_carved_stack(range, stack_pointer)) return none;
    size_t red_zone = stack->thread->is_calling ? 0 : RED_ZONE_BYTES;
    return (struct range){range.start, stack_pointer - red_zone};
  }
  if (stack->owner == OWNER_KERNEL) return range;
  if (stack->owner == OWNER_PROGRAM || !has_control_block(stack)) return none;
  return (struct range){range.start, stack->is_result_dropped ? range.end : stack->thread_pointer};
}

/* The main stack grows, so its start is wherever the roots in its mapping begin. */
static void find_start_of_main(struct thread_stack *stack, struct root_set all) {
  uintptr_t mapping_end = memory_stack_end(stack->range.end);
  stack->range.start = stack->range.end;
  for (size_t i = 0; i < all.count && mapping_end; i++) {
    uintptr_t start = all.roots[i].range.start;
    if (start < stack->range.start && memory_stack_end(start) == mapping_end)
      stack->range.start = start;
  }
}

/* Shell's sort, since qsort allocates. */
static void sort_by_start(struct range *ranges, size_t count) {
  for (size_t gap = count; gap > 1;) {
    gap = gap / 3 + 1;
    for (size_t i = gap; i < count; i++) {
      struct range moved = ranges[i];
      size_t at = i;
      for (; at >= gap && ranges[at - gap].start > moved.start; at -= gap)
        ranges[at] = ranges[at - gap];
      ranges[at] = moved;
    }
  }
}

static void add_dead_part(struct range dead) {
  struct range *part = range_is_empty(dead) ? NULL : region_append(&dead_parts, sizeof *part);
  if (part) *part = dead;
}

static size_t list_dead_parts(struct root_set all, const struct world *world,
                              const struct stopped_thread *self) {
  dead_parts.used = 0;
  for (size_t i = 0; i < stack_count(); i++) all_stacks()[i].thread = NULL;
  for (size_t i = 0; i <= world->count; i++) {
    const struct stopped_thread *thread = i < world->count ? &world->threads[i] : self;
    struct thread_stack *stack = stack_of(thread->thread_pointer);
    if (!stack || !thread->stack_pointer) continue;
    /* Threads made with a bare clone share their maker's control block. */
    if (!stack->thread || range_contains(stack->range, thread->stack_pointer))
      stack->thread = thread;
  }
  for (size_t i = 0; i < stack_count(); i++) {
    struct thread_stack *stack = &all_stacks()[i];
    if (stack->owner == OWNER_KERNEL) find_start_of_main(stack, all);
    add_dead_part(dead_part(stack));
  }
  size_t count = dead_parts.used / sizeof(struct range);
  sort_by_start((struct range *)dead_parts.base, count);
  return count;
}

static bool keep(struct range range, struct root whole) {
  if (range_is_empty(range)) return true;
  struct root *root = region_append(&trimmed, sizeof *root);
  whole.range = range;
  if (root) *root = whole;
  return root;
}

static bool keep_live_parts(struct root root, const struct range *dead, size_t count) {
  size_t first = 0;
  for (size_t end = count; first < end;) {
    size_t middle = (first + end) / 2;
    if (dead[middle].end <= root.range.start)
      first = middle + 1;
    else
      end = middle;
  }
  for (size_t i = first; i < count && dead[i].start < root.range.end; i++) {
    if (!keep((struct range){root.range.start, dead[i].start}, root)) return false;
    root.range.start = max_size(root.range.start, dead[i].end);
  }
  return keep(root.range, root);
}

/* Code keeps nothing in vector registers across a call. */
static bool keep_registers(const struct stopped_thread *thread) {
  const struct root registers = {.kind = ROOT_REGISTERS};
  return keep(thread->registers, registers) &&
         (thread->is_calling || keep(thread->vectors, registers));
}

struct root_set thread_stacks_trim(struct root_set all, const struct world *world,
                                   const struct stopped_thread *self) {
  size_t count = list_dead_parts(all, world, self);
  trimmed.used = 0;
  bool is_whole = keep_registers(self);
  for (size_t i = 0; i < world->count; i++) is_whole &= keep_registers(&world->threads[i]);
  for (size_t i = 0; i < all.count; i++)
    if (all.roots[i].kind != ROOT_SHIFTED && all.roots[i].kind != ROOT_REGISTERS)
      is_whole &= keep_live_parts(all.roots[i], (const struct range *)dead_parts.base, count);
  if (!is_whole) all.doubt = root_list_no_memory;
  all.is_unusable |= !is_whole;
  all.roots = (struct root *)trimmed.base;
  all.count = trimmed.used / sizeof(struct root);
  return all;
}
