/* Allocation stacks, in terms of source code. All strings are printable (user_text.h). */
#ifndef GLEANER_REPORT_FRAME_H
#define GLEANER_REPORT_FRAME_H

#include <glib.h>
#include <stdbool.h>

#include "graph/records.h"

/* One call. What is unknown is NULL or 0. */
struct frame {
  const char *function;   /* demangled, and without a suffix such as .constprop.0 */
  const char *symbol;     /* as the linker knows it */
  const char *debug_name; /* as the source spells it, which may be an alias of the symbol */
  const char *file;
  unsigned line;
  bool inlined; /* into the next frame, whose module and offset it shares */
  const char *module;
  uint64_t offset; /* of a byte of the call instruction, as addr2line takes it */
};

struct stack {
  enum record_allocator allocator;
  size_t depth;
  const struct frame **frames; /* from the allocator's caller outwards */
  /* NULL, unless it stands for blocks that have no stack: "up to 47 bytes". Its one frame has that
   * as its function. */
  const char *size_class;
};

/* "malloc", "operator new", ... */
const char *allocator_name(enum record_allocator allocator);

/* Whether the frame is in a library that came with the system, and so hardly the user's to fix. */
bool frame_is_in_system_library(const struct frame *frame);

/* `module` is a path, or NULL. */
bool is_libc(const char *module);

/* The depth without the C library's code that starts main or a thread. */
size_t stack_useful_depth(const struct stack *stack);

/* The frame to blame: the innermost outside system libraries and headers, else the innermost.
 * NULL for an empty stack. */
const struct frame *stack_culprit(const struct stack *stack);
size_t stack_culprit_position(const struct stack *stack);

/* Appends the function, or else "libname.so+0x1234". */
void append_frame_name(GString *out, const struct frame *frame);

/* Appends "file.c:12", relative to `directory` if it is below it; or else "libname.so+0x1234",
 * unless the name has said that. */
void append_frame_place(GString *out, const struct frame *frame, const char *directory);

#endif
