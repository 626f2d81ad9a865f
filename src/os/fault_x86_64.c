#include "os/fault_x86_64.h"

#include <sys/platform/x86.h>

#include "os/fault.h"

extern INTERNAL const char fault_copy_may_fault[];
extern INTERNAL const char fault_return_false[];

__asm__(".pushsection .text\n"
        ".globl fault_copy, fault_copy_may_fault, fault_probe, fault_return_false\n"
        ".hidden fault_copy, fault_copy_may_fault, fault_probe, fault_return_false\n"
        ".type fault_copy, @function\n"
        ".type fault_probe, @function\n"
        "fault_copy:\n"
        "  .cfi_startproc\n"
        "  mov %rdx, %rcx\n"
        "fault_copy_may_fault:\n"
        "  rep movsb\n"
        "  mov $1, %eax\n"
        "  ret\n"
        ".size fault_copy, . - fault_copy\n"
        "fault_probe:\n"
        "  movzbl (%rdi), %eax\n"
        "  mov $1, %eax\n"
        "  ret\n"
        "fault_return_false:\n"
        "  xor %eax, %eax\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size fault_probe, . - fault_probe\n"
        ".popsection");

bool fault_recover(ucontext_t *context) {
  greg_t *next_instruction = &context->uc_mcontext.gregs[REG_RIP];
  if (*next_instruction != (greg_t)fault_copy_may_fault && *next_instruction != (greg_t)fault_probe)
    return false;
  *next_instruction = (greg_t)fault_return_false;
  return true;
}

uint32_t protection_keys_open(void) {
  uint32_t rights = 0;
  if (CPU_FEATURE_ACTIVE(PKU)) __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
  protection_keys_restore(0);
  return rights;
}

void protection_keys_restore(uint32_t rights) {
  if (CPU_FEATURE_ACTIVE(PKU))
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}
