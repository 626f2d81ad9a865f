/* How to get from a frame to its caller's on x86-64. */
#ifndef GLEANER_SITES_RULE_X86_64_H
#define GLEANER_SITES_RULE_X86_64_H

#include "sites/cfi.h"

/* DWARF register numbers (System V x86-64 psABI, "DWARF Register Number Mapping"). */
enum { DWARF_RBP = 6, DWARF_RSP = 7 };

/* Where the caller's stack pointer comes from. The return address is in the word below that. */
enum rule_kind {
  RULE_FROM_SP = 1, /* rsp + offset */
  RULE_FROM_FP,     /* rbp + offset */
  RULE_REALIGNED,   /* the word at rbp + offset; the caller's rbp is in the word at rbp */
  RULE_SIGNAL,      /* the ucontext_t at rsp */
  RULE_NO_TABLE,    /* a frame pointer, if there is one */
  RULE_OUTERMOST,
  RULE_KIND_MASK = 7,
  /* No call precedes the address, so unless a signal struck there, it was put on the stack by
   * whatever started a coroutine, and no frame lies beyond. */
  RULE_AFTER_NO_CALL = 8,
  /* An allocation context (site_ids.h) includes no caller of this frame. */
  RULE_ENDS_CONTEXT = 16,
};

enum { RULE_FP_KEPT = 0, RULE_FP_LOST = INT8_MIN };

/* Fits a word, and is never all zero. */
struct rule {
  int32_t offset;
  uint16_t module;
  int8_t fp_slot; /* Where the caller's rbp is, in words from the caller's stack pointer. */
  uint8_t kind;
};

/* Both return a rule without its module. */
struct rule rule_from_step(const struct unwind_step *step);

/* `fde` belongs to `object`, and covers the byte before `return_address`. */
struct rule rule_learn(uintptr_t return_address, const struct dl_find_object *object,
                       const struct fde *fde);

#endif
