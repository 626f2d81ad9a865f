#include "report/rules.h"

#include <string.h>

#include "report/user_text.h"

/* ---- LeakSanitizer: any one frame, by module, function or file ---- */

static bool pieces_match(char *const *pieces, const char *name) {
  if (!name || !pieces[0]) return false;
  if (!pieces[1]) return !strcmp(name, pieces[0]);
  if (!g_str_has_prefix(name, pieces[0])) return false;
  name += strlen(*pieces++);
  for (; pieces[1]; pieces++) {
    name = strstr(name, *pieces);
    if (!name) return false;
    name += strlen(*pieces);
  }
  return g_str_has_suffix(name, *pieces);
}

static bool sanitizer_rule_matches(char *const *pieces, const struct stack *stack) {
  if (pieces_match(pieces, allocator_name(stack->allocator))) return true;
  for (size_t i = 0; i < stack->depth; i++) {
    const struct frame *frame = stack->frames[i];
    if (pieces_match(pieces, frame->module ? frame->module : "<unknown module>") ||
        pieces_match(pieces, frame->function) || pieces_match(pieces, frame->debug_name) ||
        pieces_match(pieces, frame->file))
      return true;
  }
  return false;
}

/* ---- Valgrind: a prefix of the stack, from the allocator outwards ---- */

enum { MOST_SPELLINGS = 6, MOST_ALLOCATOR_FRAMES = 2 };

/* Valgrind's stacks start in its own replacements for the allocator. Which of them appear depends
 * on its version and on the arguments (realloc of NULL is malloc), so any of these will do. Where
 * the C++ library's new[] jumps to new, the two cannot be told apart. */
static const char *const spellings[][MOST_SPELLINGS][MOST_ALLOCATOR_FRAMES] = {
    [RECORD_MALLOC] = {{"malloc"}},
    [RECORD_CALLOC] = {{"calloc"}},
    [RECORD_REALLOC] = {{"realloc"}, {"malloc"}, {"malloc", "realloc"}},
    [RECORD_REALLOCARRAY] = {{"reallocarray"},
                             {"realloc"},
                             {"malloc"},
                             {"realloc", "reallocarray"}},
    [RECORD_MEMALIGN] = {{"memalign"}},
    [RECORD_POSIX_MEMALIGN] = {{"posix_memalign"}, {"memalign", "posix_memalign"}},
    [RECORD_ALIGNED_ALLOC] = {{"aligned_alloc"}, {"memalign"}},
    [RECORD_VALLOC] = {{"valloc"}, {"memalign"}, {"memalign", "valloc"}},
    [RECORD_PVALLOC] = {{"pvalloc"}},
    [RECORD_NEW] = {{"_Znwm"},
                    {"_Znam"},
                    {"_ZnwmRKSt9nothrow_t"},
                    {"_ZnamRKSt9nothrow_t"},
                    {"_ZnwmSt11align_val_t"},
                    {"_ZnamSt11align_val_t"}},
    [RECORD_NEW_ARRAY] = {{"_Znam"}, {"_ZnamRKSt9nothrow_t"}, {"_ZnamSt11align_val_t"}},
};

const char *valgrind_allocator_name(enum record_allocator allocator) {
  /* Valgrind tells apart the forms of new that the C++ library has merged. */
  bool is_new = allocator == RECORD_NEW || allocator == RECORD_NEW_ARRAY;
  return is_new ? "_Zn?m*" : spellings[allocator][0][0];
}

static bool glob_matches(const struct step *step, const char *name) {
  return name && g_pattern_spec_match_string(step->glob, name);
}

static bool step_matches(const struct step *step, const struct frame *frame) {
  static const char unknown[] = "???";
  if (step->kind == STEP_OBJECT) return glob_matches(step, frame->module ? frame->module : unknown);
  if (step->kind == STEP_SOURCE)
    return glob_matches(step, frame->file ? base_name(frame->file) : unknown) &&
           (!step->line || step->line == frame->line);
  if (!frame->symbol) return glob_matches(step, unknown);
  return glob_matches(step, frame->symbol) || glob_matches(step, frame->debug_name) ||
         glob_matches(step, frame->function) ||
         (g_str_has_prefix(frame->symbol, "__libc_start_") && glob_matches(step, "(below main)"));
}

static bool steps_match(const GArray *steps, const char *const *allocator,
                        const struct stack *stack) {
  size_t lead = allocator[1] ? 2 : 1;
  struct frame replacement = {.module = "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so",
                              .file = "vg_replace_malloc.c"};
  /* On a mismatch only the latest "..." need take one more frame, as with a glob's star. */
  size_t at_step = 0, at_frame = 0, after_dots = 0, dots_end = 0;
  while (at_step < steps->len) {
    const struct step *step = &g_array_index(steps, struct step, at_step);
    if (step->kind == STEP_ANY_FRAMES) {
      after_dots = ++at_step;
      dots_end = at_frame;
      continue;
    }
    if (at_frame == lead + stack->depth) return false;
    if (at_frame < lead) replacement.symbol = allocator[at_frame];
    if (step_matches(step, at_frame < lead ? &replacement : stack->frames[at_frame - lead])) {
      at_step++;
      at_frame++;
    } else if (after_dots) {
      at_step = after_dots;
      at_frame = ++dots_end;
    } else {
      return false;
    }
  }
  return true;
}

bool rule_matches(const struct rule *rule, const struct stack *stack) {
  if (rule->pieces) return sanitizer_rule_matches(rule->pieces, stack);
  for (size_t i = 0; i < MOST_SPELLINGS && spellings[stack->allocator][i][0]; i++)
    if (steps_match(rule->steps, spellings[stack->allocator][i], stack)) return true;
  return false;
}
