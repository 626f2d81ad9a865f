/* The rules that the library derives from unwind tables, against those that libunwind derives. */
#include "sites/rule_x86_64.h"

#include <criterion/criterion.h>
#include <link.h>

#include "libunwind_oracle.h"
#include "sites/modules.h"

/* Uses the instructions and expression operations that compilers do not emit. */
void rare_instructions(void);
void rare_instructions_end(void);
__asm__(".pushsection .text\n"
        "rare_instructions: .cfi_startproc\n"
        "nop; .cfi_escape 0x12, 7, 0x7c\n" /* def_cfa_sf rsp, 32 */
        "nop; .cfi_escape 0x13, 0x7a\n"    /* def_cfa_offset_sf 48 */
        "nop; .cfi_escape 0x05, 6, 3\n"    /* offset_extended rbp, -24 */
        "nop; .cfi_escape 0x11, 6, 4\n"    /* offset_extended_sf rbp, -32 */
        "nop; .cfi_escape 0x06, 6\n"       /* restore_extended rbp */
        "nop; .cfi_escape 0x2f, 6, 1\n"    /* GNU_negative_offset_extended rbp, 8 */
        "nop; .cfi_same_value %rbp\n"
        "nop; .cfi_register %rbp, %rbx\n"
        "nop; .cfi_escape 0x16, 6, 2, 0x76, 0\n" /* val_expression rbp, breg6 0 */
        "nop; .cfi_remember_state; .cfi_def_cfa_offset 64\n"
        "nop; .cfi_remember_state; .cfi_offset %rbp, -16\n"
        ".skip 300, 0x90; .cfi_restore_state\n"
        ".skip 70000, 0x90; .cfi_restore_state\n"
        /* def_cfa_expression: bregx rsp 0; const2u 256; plus; const1s -8; minus; plus_uconst 8 */
        "nop; .cfi_escape 0x0f, 12, 0x92, 7, 0, 0x0a, 0, 1, 0x22, 0x09, 0xf8, 0x1c, 0x23, 8\n"
        "nop; .cfi_endproc\n"
        "rare_instructions_end:\n"
        ".popsection");

static size_t kind_counts[RULE_KIND_MASK + 1];

static struct rule compute_rule(uintptr_t pc, const struct dl_find_object *object) {
  struct fde fde;
  struct unwind_step step;
  if (!eh_frame_find_fde(pc, object, &fde) ||
      !cfi_compute_step(&fde, pc, DWARF_RSP, DWARF_RBP, &step))
    return (struct rule){.kind = RULE_NO_TABLE};
  return rule_from_step(&step);
}

static struct rule compute_expected_rule(uintptr_t pc, const struct dl_find_object *object) {
  struct unwind_step step;
  enum oracle_result result = oracle_compute_step(pc, object, &step);
  if (result == ORACLE_FOUND) return rule_from_step(&step);
  return (struct rule){.kind = result == ORACLE_NO_TABLE ? RULE_NO_TABLE : RULE_OUTERMOST};
}

static void compare_rules(struct range code, size_t stride) {
  struct dl_find_object object;
  cr_assert_eq(_dl_find_object((void *)code.start, &object), 0);
  for (uintptr_t pc = code.start; pc < code.end; pc += stride) {
    struct rule rule = compute_rule(pc, &object);
    struct rule expected = compute_expected_rule(pc, &object);
    kind_counts[rule.kind]++;
    if (rule.kind == expected.kind &&
        (rule.kind == RULE_OUTERMOST ||
         (rule.offset == expected.offset && rule.fp_slot == expected.fp_slot)))
      continue;
    cr_expect_fail("%s+%#lx: kind %d, offset %d, fp_slot %d; expected %d, %d, %d",
                   object.dlfo_link_map->l_name, pc - object.dlfo_link_map->l_addr, rule.kind,
                   rule.offset, rule.fp_slot, expected.kind, expected.offset, expected.fp_slot);
  }
}

static void compare_rules_of_segment(const void *function, size_t stride) {
  struct dl_find_object object;
  cr_assert_eq(_dl_find_object((void *)function, &object), 0);
  compare_rules(modules_find_readable_segment(&object, (uintptr_t)function), stride);
  cr_assert_gt(kind_counts[RULE_FROM_SP], 1000);
  cr_assert_gt(kind_counts[RULE_FROM_FP], 0);
}

static void *find_function(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW);
  cr_assert_not_null(handle, "%s", dlerror());
  return dlsym(handle, name);
}

static void load_oracle(void) { cr_assert(oracle_load(), "%s", dlerror()); }

TestSuite(rule, .init = load_oracle);

Test(rule, equals_libunwinds_in_libc) {
  /* The signal trampoline has ten bytes. */
  compare_rules_of_segment(find_function("libc.so.6", "getpid"), 7);
  cr_assert_gt(kind_counts[RULE_SIGNAL], 0);
  cr_assert_gt(kind_counts[RULE_OUTERMOST], 0);
}

Test(rule, equals_libunwinds_in_libstdcxx) {
  compare_rules_of_segment(find_function("libstdc++.so.6", "__cxa_demangle"), 7);
}

Test(rule, equals_libunwinds_in_the_test_program) {
  compare_rules_of_segment((const void *)load_oracle, 3);
#ifndef __clang__ /* It realigns a frame without a DWARF expression. */
  cr_assert_gt(kind_counts[RULE_REALIGNED], 0);
#endif
}

Test(rule, equals_libunwinds_for_rare_instructions) {
  struct range code = {(uintptr_t)rare_instructions, (uintptr_t)rare_instructions_end};
  compare_rules(code, 1);
  cr_assert_eq(kind_counts[RULE_FROM_SP], range_size(code));
}
