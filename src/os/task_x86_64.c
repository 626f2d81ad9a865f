#include "os/task_x86_64.h"

#include <sys/syscall.h>

_Static_assert(SYS_clone == 56 && SYS_exit == 60, "the numbers in task_clone");

/* The child starts with a copy of every register. The flags make the kernel ignore its third and
 * fifth arguments, so rdx and r8 can carry `run` and `argument` across. */
__asm__(".pushsection .text\n"
        ".globl task_clone\n"
        ".hidden task_clone\n"
        ".type task_clone, @function\n"
        "task_clone:\n"
        "  .cfi_startproc\n"
        "  and $-16, %rsi\n"
        "  mov %rcx, %r10\n"
        "  mov $56, %eax\n"
        "  syscall\n"
        "  test %rax, %rax\n"
        "  jz 1f\n"
        "  ret\n"
        "1:\n"
        "  .cfi_undefined %rip\n"
        "  xor %ebp, %ebp\n"
        "  mov %r8, %rdi\n"
        "  call *%rdx\n"
        "  xor %edi, %edi\n"
        "  mov $60, %eax\n"
        "  syscall\n"
        "  ud2\n"
        "  .cfi_endproc\n"
        ".size task_clone, . - task_clone\n"
        ".popsection");
