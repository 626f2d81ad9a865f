#include "os/stack.h"

#define PUSH(name)                                                                                 \
  "  push %" #name "\n  .cfi_adjust_cfa_offset 8\n  .cfi_rel_offset %" #name ", 0\n"
#define POP(name) "  pop %" #name "\n  .cfi_adjust_cfa_offset -8\n  .cfi_restore %" #name "\n"

/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl stack_switch_and_call\n"
        ".hidden stack_switch_and_call\n"
        ".type stack_switch_and_call, @function\n"
        "stack_switch_and_call:\n"
        "  .cfi_startproc\n"
        PUSH(rbp) PUSH(rbx) PUSH(r12) PUSH(r13) PUSH(r14) PUSH(r15)
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  mov %rsi, %rax\n"
        "  mov %rdx, %rsp\n"
        "  mov %rbp, %rsi\n"
        "  lea 48(%rbp), %rdx\n"
        "  call *%rax\n"
        "  mov %rbp, %rsp\n"
        "  .cfi_def_cfa_register %rsp\n"
        "  .irp name, ax, cx, dx, si, di, 8, 9, 10, 11\n"
        "  xor %r\\name, %r\\name\n"
        "  .endr\n"
        "  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "  pxor %xmm\\number, %xmm\\number\n"
        "  .endr\n"
        POP(r15) POP(r14) POP(r13) POP(r12) POP(rbx) POP(rbp)
        "  ret\n"
        "  .cfi_endproc\n"
        ".size stack_switch_and_call, . - stack_switch_and_call\n"
        ".popsection");
/* clang-format on */
