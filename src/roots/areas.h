/* The memory of the process that is the program's, or that the program has altered, in order of
 * address. It is listed first and examined afterwards, because examining changes the mappings. */
#ifndef GLEANER_ROOTS_AREAS_H
#define GLEANER_ROOTS_AREAS_H

#include "os/mappings.h"
#include "world/world.h"

/* A mapping, or a part of one. */
struct area {
  struct mapping mapping; /* Its path is kept only if it is shared. */
  enum mapping_backing backing;
  bool is_in_heap;
  bool is_claimed;        /* Some thread's stack pointer is in it. */
  uintptr_t lowest_frame; /* 0 unless it is known to be the stack of one thread. */
  struct range
      exited_stack; /* Empty unless the area holds the stack of a thread that has exited. */
};

/* Makes the list anew, or raises a doubt. */
void areas_list(void);

/* Call for each thread. Sets `lowest_frame`. */
void areas_note_thread(const struct stopped_thread *thread);

struct area *areas_first(void);
struct area *areas_end(void);

/* The first area that ends after `address`, or areas_end. */
struct area *area_from(uintptr_t address);

/* NULL if there is none. */
struct area *area_at(uintptr_t address);

#endif
