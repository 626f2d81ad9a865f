/* The stacks are found as a debugger finds threads, through the descriptions that glibc exports for
 * libthread_db. A list may be in the middle of an update, so each entry is validated. */
#include "roots/exited_stacks.h"

#include <sys/single_threaded.h>

#include "os/cpu.h"
#include "os/fault.h"
#include "os/thread_locals.h"
#include "roots/areas.h"
#include "roots/list.h"

#define WORD_BYTES sizeof(uintptr_t)

enum {
  /* Bits of a control block's `cancelhandling`. The second is set on join, or on exit if detached.
   * Both are cleared before a cached stack is reused. */
  THREAD_EXITING = 0x10,
  THREAD_TERMINATED = 0x20,
  LIST_HEAD_BYTES = 2 * WORD_BYTES,
  MAX_LIST_LENGTH = 1 << 22,
};

/* Offsets within a control block. */
struct control_layout {
  size_t size;
  size_t list;
  size_t flags;
  size_t result;
};

/* A control block lies at the top of its stack, and holds the stack's start and size in adjacent
 * words. Returns an empty range if there are no such words. */
static struct range find_stack(struct range control_block) {
  for (uintptr_t at = control_block.start; at + 2 * WORD_BYTES <= control_block.end;
       at += WORD_BYTES) {
    uintptr_t start = libc_read_word(at);
    if (!start || start % PAGE_BYTES || start >= control_block.start) continue;
    uintptr_t end = start + libc_read_word(at + WORD_BYTES);
    if (end == align_up(control_block.end, PAGE_BYTES)) return (struct range){start, end};
  }
  return (struct range){0, 0};
}

static void examine_thread(uintptr_t thread_pointer, const struct control_layout *layout) {
  uint32_t flags = 0;
  fault_copy(&flags, (const char *)thread_pointer + layout->flags, sizeof flags);
  struct area *area = area_at(thread_pointer);
  /* A thread that is still exiting has its stack pointer in the area. */
  if (!(flags & THREAD_EXITING) || !area || area->is_claimed || area->is_in_heap) return;
  area->exited_stack = find_stack(range_of((const void *)thread_pointer, layout->size));
  if (!(flags & THREAD_TERMINATED))
    root_list_add(range_of((const char *)thread_pointer + layout->result, WORD_BYTES),
                  ROOT_ANONYMOUS);
}

static void examine_list(uintptr_t head, const struct control_layout *layout) {
  uintptr_t link = libc_read_word(head);
  for (size_t i = 0; i < MAX_LIST_LENGTH && link && link != head;
       i++, link = libc_read_word(link)) {
    uintptr_t thread_pointer = link - layout->list;
    if (libc_read_word(thread_pointer) != thread_pointer) return;
    examine_thread(thread_pointer, layout);
  }
}

void exited_stacks_find(void) {
  if (__libc_single_threaded) return;
  const uintptr_t *loader_state = libc_find_variable("__nptl_rtld_global");
  size_t used_list = libc_find_field_offset("_thread_db_rtld_global__dl_stack_used");
  size_t user_list = libc_find_field_offset("_thread_db_rtld_global__dl_stack_user");
  size_t priority = libc_find_field_offset("_thread_db_pthread_schedparam_sched_priority");
  /* The result precedes the scheduling parameters, and the cache's list follows the user list. */
  struct control_layout layout = {.size = range_size(thread_control_block(PAGE_BYTES)),
                                  .list = libc_find_field_offset("_thread_db_pthread_list"),
                                  .flags =
                                      libc_find_field_offset("_thread_db_pthread_cancelhandling"),
                                  .result = priority - WORD_BYTES};
  if (!loader_state || !used_list || !user_list || !priority || !layout.list || !layout.flags)
    return;
  examine_list(*loader_state + used_list, &layout);
  examine_list(*loader_state + user_list + LIST_HEAD_BYTES, &layout);
}
