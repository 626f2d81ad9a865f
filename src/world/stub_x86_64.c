#include "world/stub.h"

_Static_assert(offsetof(struct stub_frame, return_pc) == 0 &&
                   offsetof(struct stub_frame, return_sp) == 8 &&
                   offsetof(struct stub_frame, original.arguments) == 24 &&
                   offsetof(struct stub_frame, done) == 72 &&
                   offsetof(struct stub_frame, first_complete) == 80 &&
                   offsetof(struct stub_frame, first_credit) == 88 &&
                   offsetof(struct stub_frame, first_if_zero) == 96 &&
                   offsetof(struct stub_frame, second) == 104,
               "the offsets in world_stub");

/* Like a system call, it changes only rax, rcx, r11 and the arithmetic flags. Thread cancellation
 * unwinds through it, hence the CFI. It was never called, so a `ret` would upset a shadow stack. */
__asm__(".pushsection .text\n"
        ".set .Lreturn_pc, 0\n"
        ".set .Lreturn_sp, 8\n"
        ".set .Loriginal_arguments, 24\n"
        ".set .Ldone, 72\n"
        ".set .Lfirst_complete, 80\n"
        ".set .Lfirst_credit, 88\n"
        ".set .Lfirst_if_zero, 96\n"
        ".set .Lsecond, 104\n"
        ".macro load_arguments from\n"
        "  mov \\from(%rsp), %rdi\n"
        "  mov \\from+8(%rsp), %rsi\n"
        "  mov \\from+16(%rsp), %rdx\n"
        "  mov \\from+24(%rsp), %r10\n"
        "  mov \\from+32(%rsp), %r8\n"
        "  mov \\from+40(%rsp), %r9\n"
        ".endm\n"
        ".globl stub_after_first_leg, stub_after_second_leg\n"
        ".hidden stub_after_first_leg, stub_after_second_leg\n"
        ".type world_stub, @function\n"
        "world_stub:\n"
        "  .cfi_startproc\n"
        /* DW_CFA_def_cfa_expression: DW_OP_breg7 (rsp) 8, DW_OP_deref */
        "  .cfi_escape 0x0f, 3, 0x77, 8, 0x06\n"
        /* DW_CFA_expression for register 16 (the return address): DW_OP_breg7 (rsp) 0 */
        "  .cfi_escape 0x10, 16, 2, 0x77, 0\n"
        "  syscall\n"
        "stub_after_first_leg:\n"
        "  cmp .Lfirst_complete(%rsp), %rax\n"
        "  je 1f\n"
        "  test %rax, %rax\n"
        "  cmovz .Lfirst_if_zero(%rsp), %rax\n"
        "  jmp 2f\n"
        "1:\n"
        "  mov .Lfirst_credit(%rsp), %rax\n"
        "  add %rax, .Ldone(%rsp)\n"
        "  mov .Lsecond(%rsp), %rax\n"
        "  load_arguments .Lsecond+8\n"
        "  syscall\n"
        "stub_after_second_leg:\n"
        "2:\n"
        "  mov .Ldone(%rsp), %r11\n"
        "  test %r11, %r11\n"
        "  jz 3f\n"
        "  test %rax, %rax\n"
        "  lea (%rax, %r11), %rax\n"
        "  cmovs %r11, %rax\n"
        "3:\n"
        "  load_arguments .Loriginal_arguments\n"
        "  mov .Lreturn_pc(%rsp), %r11\n"
        "  mov .Lreturn_sp(%rsp), %rsp\n"
        "  .cfi_def_cfa %rsp, 0\n"
        "  .cfi_register %rip, %r11\n"
        "  notrack jmp *%r11\n"
        "  .cfi_endproc\n"
        ".size world_stub, . - world_stub\n"
        ".purgem load_arguments\n"
        ".popsection");
