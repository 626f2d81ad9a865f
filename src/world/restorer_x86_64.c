#include "world/restorer.h"

#include <sys/syscall.h>
#include <ucontext.h>

_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == 40 && REG_R11 == 3 && REG_RCX == 14 &&
                   REG_RSP == 15 && REG_RIP == 16 && REG_EFL == 17 && SYS_rt_sigreturn == 15,
               "the numbers in finalising_restorer");

/* The stack pointer is at the context. A system call leaves rip in rcx and the flags in r11, and
 * both are dead afterwards. The CFI is that of any signal frame; unwinders look one byte back. */
__asm__(".pushsection .text\n"
        ".set .Lgregs, 40\n"
        ".set .Lr11, .Lgregs + 8 * 3\n"
        ".set .Lrcx, .Lgregs + 8 * 14\n"
        ".set .Lrsp, .Lgregs + 8 * 15\n"
        ".set .Lrip, .Lgregs + 8 * 16\n"
        ".set .Lflags, .Lgregs + 8 * 17\n"
        ".globl finalising_restorer\n"
        ".hidden finalising_restorer\n"
        ".type finalising_restorer, @function\n"
        "  .cfi_startproc simple\n"
        "  .cfi_signal_frame\n"
        /* DW_CFA_def_cfa_expression: DW_OP_breg7 (rsp) offset, DW_OP_deref */
        "  .cfi_escape 0x0f, 4, 0x77, .Lrsp & 0x7f | 0x80, .Lrsp >> 7, 0x06\n"
        /* DW_CFA_expression for each DWARF register, in the order of gregs: DW_OP_breg7 offset */
        ".set .Lat, .Lgregs\n"
        ".irp number, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16\n"
        "  .cfi_escape 0x10, \\number, 3, 0x77, .Lat & 0x7f | 0x80, .Lat >> 7\n"
        "  .set .Lat, .Lat + 8\n"
        ".endr\n"
        "  nop\n"
        "finalising_restorer:\n"
        "  mov .Lrcx(%rsp), %rcx\n"
        "  mov .Lr11(%rsp), %r11\n"
        "  xor .Lrip(%rsp), %rcx\n"
        "  xor .Lflags(%rsp), %r11\n"
        "  or %r11, %rcx\n"
        "  jnz 1f\n"
        "  mov %rcx, .Lrcx(%rsp)\n"
        "1:\n"
        "  mov $15, %eax\n"
        "  syscall\n"
        "  .cfi_endproc\n"
        ".size finalising_restorer, . - finalising_restorer\n"
        ".popsection");
