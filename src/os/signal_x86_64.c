#include "os/signal_x86_64.h"

#include <sys/syscall.h>

enum { KERNEL_SA_RESTORER = 0x04000000 };

/* Unwinders and debuggers know a signal frame by exactly these bytes, provided that no CFI covers
 * them or the byte before. */
INTERNAL void signal_restorer(void);
_Static_assert(SYS_rt_sigreturn == 15, "the number in signal_restorer");
__asm__(".pushsection .text\n"
        "  nop\n"
        ".globl signal_restorer\n"
        ".hidden signal_restorer\n"
        ".type signal_restorer, @function\n"
        "signal_restorer:\n"
        "  movq $15, %rax\n"
        "  syscall\n"
        ".size signal_restorer, . - signal_restorer\n"
        ".popsection");

struct kernel_sigaction with_restorer(struct kernel_sigaction action) {
  action.flags |= KERNEL_SA_RESTORER;
  action.restorer = signal_restorer;
  return action;
}
