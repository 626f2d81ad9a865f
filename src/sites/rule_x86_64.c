#include "sites/rule_x86_64.h"

#include <ucontext.h>

#include "sites/modules.h"

#define WORD ((int64_t)sizeof(uintptr_t))

static bool is(struct formula formula, int base, bool loaded, int64_t offset) {
  return formula.base == base && formula.loaded == loaded && formula.offset == offset;
}

static bool comes_from_context(struct formula formula, int saved_register) {
  int64_t offset = (int64_t)offsetof(ucontext_t, uc_mcontext.gregs) + saved_register * WORD;
  return is(formula, DWARF_RSP, true, offset);
}

static int8_t fp_slot_of(const struct unwind_step *step) {
  if (is(step->fp, DWARF_RBP, false, 0)) return RULE_FP_KEPT;
  int64_t distance = 0;
  bool fits = !__builtin_sub_overflow(step->fp.offset, step->sp.offset, &distance) &&
              step->fp.loaded && step->fp.base == step->sp.base && distance % WORD == 0 &&
              distance < 0 && distance / WORD > RULE_FP_LOST;
  if (!fits) return RULE_FP_LOST;
  return (int8_t)(distance / WORD);
}

struct rule rule_from_step(const struct unwind_step *step) {
  struct formula sp = step->sp;
  if (comes_from_context(sp, REG_RSP) && comes_from_context(step->pc, REG_RIP))
    return (struct rule){.kind = RULE_SIGNAL};
  struct rule rule = {.offset = (int32_t)sp.offset, .kind = RULE_OUTERMOST};
  if (rule.offset != sp.offset) return rule;
  if (sp.loaded && sp.base == DWARF_RBP && is(step->fp, DWARF_RBP, true, 0)) {
    rule.kind = RULE_REALIGNED;
  } else if (!sp.loaded && is(step->pc, sp.base, true, sp.offset - WORD)) {
    if (sp.base == DWARF_RSP) rule.kind = RULE_FROM_SP;
    if (sp.base == DWARF_RBP) rule.kind = RULE_FROM_FP;
    rule.fp_slot = fp_slot_of(step);
  }
  return rule;
}

/* A call is E8 and four bytes, or FF with 2 in the middle field of the next byte and up to five
 * bytes more (Intel's manual, volume 2, "CALL"). */
static bool follows_call(uintptr_t address, const struct dl_find_object *object) {
  enum { DIRECT = 0xe8, DIRECT_LENGTH = 5, INDIRECT = 0xff, FIELD = 070, CALL = 020, LONGEST = 7 };
  if (!range_contains(modules_find_readable_segment(object, address - 1), address - LONGEST))
    return true;
  const uint8_t *code = (const uint8_t *)address;
  for (int length = 2; length <= LONGEST; length++)
    if (code[-length] == INDIRECT && (code[1 - length] & FIELD) == CALL) return true;
  return code[-DIRECT_LENGTH] == DIRECT;
}

struct rule rule_learn(uintptr_t return_address, const struct dl_find_object *object,
                       const struct fde *fde) {
  struct unwind_step step;
  struct rule rule = {.kind = RULE_NO_TABLE};
  if (!cfi_compute_step(fde, return_address - 1, DWARF_RSP, DWARF_RBP, &step)) return rule;
  rule = rule_from_step(&step);
  if (rule.kind != RULE_SIGNAL && !follows_call(return_address, object))
    rule.kind |= RULE_AFTER_NO_CALL;
  return rule;
}
