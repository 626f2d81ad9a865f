/* The interface between driver.c and the loop shapes that generate.py emits. */
#ifndef GLEANER_TEST_DERIVED_SHAPE_H
#define GLEANER_TEST_DERIVED_SHAPE_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_ARRAY_COUNT = 8 };

/* Values that the compiler of a shape cannot know. */
struct bounds {
  int64_t first, count;             /* Of the outer loop. */
  int64_t inner_first, inner_count; /* Of the inner loop. */
  int64_t stride;
};

struct shape {
  /* Allocates arrays, never frees them, and returns a checksum of their elements. */
  int64_t (*run)(const struct bounds *bounds);
  struct bounds bounds;
  size_t array_bytes[MAX_ARRAY_COUNT]; /* Unused entries are 0. */
  int64_t step_count;                  /* Calls of loop_step in one loop. */
  size_t callee_frame_bytes;           /* The largest frame between the loop and malloc. */
  unsigned callee_depth;               /* The number of frames between the loop and malloc. */
};

extern const struct shape shapes[];
extern const size_t shape_count;

/* A loop without calls sets this to 1. A second thread then leaks, and resets it to 0. */
extern volatile int32_t leak_requested;

/* Always 0. A read of it keeps the compiler from merging repeated passes over an array. */
extern volatile int32_t opaque_zero;

/* Returns a block filled with values that are valid for every element type. */
void *array_create(size_t bytes);

/* Leaks in a few of its calls. */
void loop_step(void);

/* Ends the shape by longjmp, so that Fortran does not deallocate its allocatable arrays. */
_Noreturn void shape_finish(int64_t checksum);

/* A copy of the current shape's bounds. Any call may change it, so a loop reloads it. */
extern struct bounds global_bounds;

/* Returns the byte at `element`. */
int8_t element_read(const void *element);

/* Returns `index`. */
int64_t index_copy(int64_t index);

#endif
