/* Walking the calling thread's stack by its rules. */
#ifndef GLEANER_SITES_WALK_H
#define GLEANER_SITES_WALK_H

#include "sites/stacks.h"

/* A word of the stack on which the walk's course depended. */
struct walk_read {
  const uintptr_t *slot;
  bool is_link; /* It holds an address on the same stack, not a return address. */
};

/* A frame is left by reading at most a saved frame pointer, a link and a return address. */
enum { WALK_MAX_READS = 3 * SITE_MAX_FRAMES };

/* Too large for the program's stack, and needed only for a stack that is new. */
struct walk_details {
  packed_frame frames[SITE_MAX_FRAMES];
  struct walk_read reads[WALK_MAX_READS];
  size_t read_count;
};

/* For whoever holds the writer's lock. */
extern INTERNAL struct walk_details walk_shared_details;

enum { CONTEXT_MAX_FRAMES = 5 };

/* Why walk_context stopped. */
enum walk_end {
  WALK_END_COMPLETE,
  WALK_END_GENERATED_CODE, /* The last frame, which is not the first, is in no module. */
  WALK_END_INVALID_CALLER, /* The last frame's rule leads to no return address. */
  WALK_END_UNKNOWN_RULE,   /* The frames so far do not identify the context. */
};

struct walk {
  struct stack_hash hash;
  uint32_t depth;
  uint8_t end;     /* An enum walk_end. */
  bool repeatable; /* Wherever the same reads give the same values, the stack is the same. */
  bool near_loader;
};

/* Where the dynamic loader's code is. Set before the first walk. */
extern INTERNAL struct range walk_loader;

/* `frame` is as for sites_capture. `details` may be NULL. */
struct walk walk_stack(const void *frame, struct walk_details *details);

/* The same, for only the frames of the allocation context (site_ids.h). */
struct walk walk_context(const void *frame, struct walk_details *details);

#endif
