#include "sites/walk.h"

#include <ucontext.h>

#include "sites/readable.h"
#include "sites/rules.h"

#define WORD sizeof(uintptr_t)

/* Code without unwind tables is taken to keep a frame pointer if rbp is at most this far up. */
#define LARGEST_GUESSED_FRAME (16 * KIB)

/* The loader counts as the allocator's caller through this many frames of wrappers. */
enum { LOADER_WRAPPERS = 3 };

struct range walk_loader;
struct walk_details walk_shared_details;

/* Few frames need rbp, so a walk tracks where it is saved and reads it only then. */
struct cursor {
  uintptr_t pc;
  uintptr_t sp;
  uintptr_t fp_slot; /* 0 if it is lost. */
  bool interrupted;  /* By a signal, at pc - 1. */
  bool repeatable;
  struct walk_details *details;
};

static ALWAYS_INLINE bool read_word(struct cursor *cursor, uintptr_t slot, bool is_link,
                                    uintptr_t *value) {
  if (UNLIKELY(!word_is_readable(slot))) return cursor->repeatable = false;
  *value = *(const uintptr_t *)slot;
  struct walk_details *details = cursor->details;
  if (details)
    details->reads[details->read_count++] = (struct walk_read){(const uintptr_t *)slot, is_link};
  return true;
}

static ALWAYS_INLINE bool read_fp(struct cursor *cursor, uintptr_t *fp) {
  return cursor->fp_slot && read_word(cursor, cursor->fp_slot, true, fp);
}

static ALWAYS_INLINE bool return_to(struct cursor *cursor, uintptr_t sp, int8_t fp_slot) {
  if (UNLIKELY(sp <= cursor->sp)) return false;
  cursor->sp = sp;
  cursor->interrupted = false;
  uintptr_t saved = fp_slot == RULE_FP_LOST ? 0 : sp + (uintptr_t)fp_slot * WORD;
  cursor->fp_slot = fp_slot == RULE_FP_KEPT ? cursor->fp_slot : saved;
  return read_word(cursor, sp - WORD, false, &cursor->pc) && cursor->pc;
}

static ALWAYS_INLINE bool leave_signal_frame(struct cursor *cursor) {
  uintptr_t registers = cursor->sp + offsetof(ucontext_t, uc_mcontext.gregs);
  cursor->repeatable = false;
  cursor->interrupted = true;
  cursor->fp_slot = registers + REG_RBP * WORD;
  return read_word(cursor, registers + REG_RSP * WORD, true, &cursor->sp) &&
         read_word(cursor, registers + REG_RIP * WORD, false, &cursor->pc) && ++cursor->pc;
}

static ALWAYS_INLINE bool guess(struct cursor *cursor) {
  uintptr_t fp = 0;
  size_t reads_before = cursor->details ? cursor->details->read_count : 0;
  if (!read_fp(cursor, &fp)) return false;
  if (fp - cursor->sp > LARGEST_GUESSED_FRAME) {
    /* Whatever else rbp holds next time, the stack may as well end here. */
    if (cursor->details) cursor->details->read_count = reads_before;
    return false;
  }
  cursor->repeatable = false;
  return return_to(cursor, fp + 2 * WORD, -2);
}

static ALWAYS_INLINE bool step(struct cursor *cursor, struct rule rule) {
  uintptr_t offset = (uintptr_t)rule.offset;
  if (LIKELY(rule.kind == RULE_FROM_SP))
    return return_to(cursor, cursor->sp + offset, rule.fp_slot);
  if (rule.kind & RULE_AFTER_NO_CALL && !cursor->interrupted) return false;
  uintptr_t fp = 0;
  uintptr_t sp = 0;
  switch (rule.kind & RULE_KIND_MASK) {
  case RULE_FROM_SP:
    return return_to(cursor, cursor->sp + offset, rule.fp_slot);
  case RULE_FROM_FP:
    return read_fp(cursor, &fp) && return_to(cursor, fp + offset, rule.fp_slot);
  case RULE_REALIGNED:
    if (!read_fp(cursor, &fp) || !read_word(cursor, fp + offset, true, &sp)) return false;
    cursor->fp_slot = fp;
    return return_to(cursor, sp, RULE_FP_KEPT);
  case RULE_SIGNAL:
    return leave_signal_frame(cursor);
  case RULE_NO_TABLE:
    return guess(cursor);
  default:
    return false;
  }
}

/* `frame` holds the caller's rbp, and then the return address. */
static ALWAYS_INLINE bool enter_first_frame(struct cursor *cursor, const void *frame) {
  if (cursor->details) cursor->details->read_count = 0;
  return return_to(cursor, (uintptr_t)frame + 2 * WORD, -2);
}

/* Adds the cursor's frame to `walk`, and returns its rule. */
static ALWAYS_INLINE struct rule add_frame(struct walk *walk, const struct cursor *cursor) {
  struct rule rule = rules_find(cursor->pc);
  packed_frame packed = frame_pack(cursor->pc, rule.module);
  stack_hash_add_caller(&walk->hash, packed);
  if (cursor->details) cursor->details->frames[walk->depth] = packed;
  if (walk->depth <= LOADER_WRAPPERS) walk->near_loader |= range_contains(walk_loader, cursor->pc);
  walk->depth++;
  return rule;
}

static ALWAYS_INLINE struct walk walk_from(const void *frame, struct walk_details *details) {
  struct walk walk = {.hash = stack_hash_start()};
  struct cursor cursor = {.repeatable = true, .details = details};
  for (bool more = enter_first_frame(&cursor, frame); more;) {
    if (UNLIKELY(cursor.pc > ADDRESS_MASK)) break;
    struct rule rule = add_frame(&walk, &cursor);
    more = walk.depth < SITE_MAX_FRAMES && step(&cursor, rule);
  }
  walk.repeatable = cursor.repeatable;
  return walk;
}

struct walk walk_stack(const void *frame, struct walk_details *details) {
  return details ? walk_from(frame, details) : walk_from(frame, NULL);
}

static ALWAYS_INLINE enum walk_end add_context_frames(struct walk *walk, struct cursor *cursor) {
  for (;;) {
    struct rule rule = add_frame(walk, cursor);
    bool has_table = (rule.kind & RULE_KIND_MASK) != RULE_NO_TABLE;
    if (!has_table && walk->depth == 1) return WALK_END_UNKNOWN_RULE;
    if (rule.module == MODULE_NONE)
      return has_table ? WALK_END_UNKNOWN_RULE : WALK_END_GENERATED_CODE;
    /* Any flag makes the kind greater too. */
    if (rule.kind > RULE_REALIGNED || walk->depth == CONTEXT_MAX_FRAMES) return WALK_END_COMPLETE;
    if (!step(cursor, rule) || cursor->pc > ADDRESS_MASK)
      return readable_can_probe() ? WALK_END_INVALID_CALLER : WALK_END_UNKNOWN_RULE;
  }
}

struct walk walk_context(const void *frame, struct walk_details *details) {
  struct walk walk = {.hash = stack_hash_start(), .end = WALK_END_UNKNOWN_RULE};
  struct cursor cursor = {.details = details};
  if (enter_first_frame(&cursor, frame)) walk.end = (uint8_t)add_context_frames(&walk, &cursor);
  /* A word that is no address in a module may lie beyond the end of a coroutine's stack. A trace
   * would read it on other stacks too, where it may be unmapped. */
  walk.repeatable = walk.end == WALK_END_COMPLETE;
  return walk;
}
