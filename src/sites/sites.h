/* Allocation stacks, whole without frame pointers, each kept once and named by a 32-bit site.
 *
 * The unwind tables are read once for each return address (rules.h), stacks are walked by those
 * rules (walk.h), and one that has been seen before is only verified (traces.h). Nothing is ever
 * removed and readers take no lock, so a report can be written while a thread is stopped anywhere.
 */
#ifndef GLEANER_SITES_SITES_H
#define GLEANER_SITES_SITES_H

#include "base/range.h"

enum {
  SITE_UNKNOWN = 0,
  SITE_MAX_FRAMES = 256, /* Of a deeper stack, the innermost are kept. */
  SITE_ALLOCATOR_BITS = 4,
  MODULE_NONE = 0,
  MODULE_BUILD_ID_CAPACITY = 32,
};

/* Turns capturing on. No lock of Gleaner's may be held. */
void sites_start(void);

/* The site of the calling thread's stack. `frame` is __builtin_frame_address(0) of the function
 * that the program called, or of one that took its place by a tail call. `allocator` is any number
 * below 1 << SITE_ALLOCATOR_BITS; it is kept for the report.
 *
 * Call it for every allocation, because the loader's own show when code may have been unloaded, and
 * with no lock of Gleaner's held. It works under the loader's lock, in a signal handler and on a
 * small stack, and leaves errno alone. The site has no frames before sites_start. */
uint32_t sites_capture(const void *frame, unsigned allocator);

/* Around fork, outside every other lock. A child gets new sites even for old stacks. */
void sites_before_fork(void);
void sites_after_fork(bool in_child);

struct site_frame {
  uintptr_t return_address; /* One more than an address within the instruction concerned. */
  uint32_t module;
};

/* Fills in up to SITE_MAX_FRAMES frames, innermost first, and gives their number. */
size_t site_frames(uint32_t site, struct site_frame *frames);

static inline unsigned site_allocator(uint32_t site) {
  return site & ((1U << SITE_ALLOCATOR_BITS) - 1);
}

/* How many forks lie between the program's start and the process that first used the site. */
uint32_t site_generation(uint32_t site);

/* Whether the dynamic loader asked for the block. */
bool site_is_loaders(uint32_t site);

/* An executable or library that appears in a stack. It keeps its number after it is unloaded, and
 * whatever is loaded in its place gets another. */
struct module {
  const char *path; /* Absolute, if it is a file. */
  uintptr_t load_bias;
  uint32_t build_id_size;
  uint8_t build_id[MODULE_BUILD_ID_CAPACITY];
};

/* `module` comes from a frame, and is not MODULE_NONE. */
const struct module *sites_module(uint32_t module);

#endif
