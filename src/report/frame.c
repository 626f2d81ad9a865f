#include "report/frame.h"

#include <string.h>

#include "report/user_text.h"

const char *allocator_name(enum record_allocator allocator) {
  static const char *const names[] = {
      [RECORD_MALLOC] = "malloc",
      [RECORD_CALLOC] = "calloc",
      [RECORD_REALLOC] = "realloc",
      [RECORD_REALLOCARRAY] = "reallocarray",
      [RECORD_MEMALIGN] = "memalign",
      [RECORD_POSIX_MEMALIGN] = "posix_memalign",
      [RECORD_ALIGNED_ALLOC] = "aligned_alloc",
      [RECORD_VALLOC] = "valloc",
      [RECORD_PVALLOC] = "pvalloc",
      [RECORD_NEW] = "operator new",
      [RECORD_NEW_ARRAY] = "operator new[]",
  };
  return names[allocator];
}

bool frame_is_in_system_library(const struct frame *frame) {
  const char *path = frame->module;
  return path && (g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib")) &&
         strstr(base_name(path), ".so");
}

bool is_libc(const char *module) {
  return module && g_str_has_prefix(base_name(module), "libc.so");
}

size_t stack_useful_depth(const struct stack *stack) {
  size_t depth = stack->depth;
  /* _start has no name in a stripped program, but nothing else calls __libc_start_main. */
  if (depth >= 2 && stack->frames[depth - 2]->function &&
      g_str_has_prefix(stack->frames[depth - 2]->function, "__libc_start_main"))
    depth--;
  while (depth > 0 && is_libc(stack->frames[depth - 1]->module)) depth--;
  return depth ? depth : stack->depth;
}

size_t stack_culprit_position(const struct stack *stack) {
  size_t depth = stack_useful_depth(stack);
  for (size_t i = 0; i < depth; i++) {
    const struct frame *frame = stack->frames[i];
    bool in_system_header = frame->file && path_below(frame->file, "/usr/include");
    if (!frame_is_in_system_library(frame) && !in_system_header) return i;
  }
  return 0;
}

const struct frame *stack_culprit(const struct stack *stack) {
  return stack->depth ? stack->frames[stack_culprit_position(stack)] : NULL;
}

void append_frame_name(GString *out, const struct frame *frame) {
  if (frame->function) {
    g_string_append(out, frame->function);
    return;
  }
  if (frame->module) g_string_append_printf(out, "%s+", base_name(frame->module));
  g_string_append_printf(out, "0x%" G_GINT64_MODIFIER "x", frame->offset);
}

void append_frame_place(GString *out, const struct frame *frame, const char *directory) {
  if (frame->file) {
    const char *relative = path_below(frame->file, directory);
    g_string_append(out, relative ? relative : frame->file);
    if (frame->line) g_string_append_printf(out, ":%u", frame->line);
  } else if (frame->function && frame->module) {
    g_string_append_printf(out, "%s+0x%" G_GINT64_MODIFIER "x", base_name(frame->module),
                           frame->offset);
  }
}
