/* The x86-64 side of os/entry.h. */
#ifndef GLEANER_OS_ENTRY_X86_64_H
#define GLEANER_OS_ENTRY_X86_64_H

/* Exports a weak function `name`, which pushes the callee-saved registers, calls `target` with its
 * own first two arguments and then the stack pointer, and returns what that returns. From that
 * pointer upwards lies all that the caller still holds. A frame made by the compiler would not do:
 * its padding keeps whatever dead frames left there.
 *
 * Declare `target` with ENTRY_TARGET. */
#define ENTRY_SAVING_REGISTERS(name, target)                                                       \
  __asm__(".pushsection .text\n"                                                                   \
          ".weak " #name "\n"                                                                      \
          ".type " #name ", @function\n" #name ":\n"                                               \
          ".cfi_startproc\n"                                                                       \
          "endbr64\n"                                                                              \
          ".irp saved, %rbp, %rbx, %r12, %r13, %r14, %r15\n"                                       \
          "push \\saved\n"                                                                         \
          ".cfi_adjust_cfa_offset 8\n"                                                             \
          ".endr\n"                                                                                \
          "push $0\n"                                                                              \
          ".cfi_adjust_cfa_offset 8\n"                                                             \
          "mov %rsp, %rdx\n"                                                                       \
          "call " #target "\n"                                                                     \
          "add $56, %rsp\n"                                                                        \
          ".cfi_adjust_cfa_offset -56\n"                                                           \
          "ret\n"                                                                                  \
          ".cfi_endproc\n"                                                                         \
          ".size " #name ", . - " #name "\n"                                                       \
          ".popsection")

#define ENTRY_TARGET __attribute__((used)) static

/* Defines the exported function `name`, of up to three arguments. It calls `choose`, an
 * ENTRY_TARGET, and jumps to the address that this gives with the stack as it was, so that the
 * function there can still tell who called. */
#define EXPORT_TRAMPOLINE(name, choose)                                                            \
  __asm__(".pushsection .text\n"                                                                   \
          ".globl " #name "\n"                                                                     \
          ".type " #name ", @function\n" #name ":\n"                                               \
          ".cfi_startproc\n"                                                                       \
          "endbr64\n"                                                                              \
          ".irp saved, %rdi, %rsi, %rdx\n"                                                         \
          "push \\saved\n"                                                                         \
          ".cfi_adjust_cfa_offset 8\n"                                                             \
          ".endr\n"                                                                                \
          "call " #choose "\n"                                                                     \
          ".irp saved, %rdx, %rsi, %rdi\n"                                                         \
          "pop \\saved\n"                                                                          \
          ".cfi_adjust_cfa_offset -8\n"                                                            \
          ".endr\n"                                                                                \
          "jmp *%rax\n"                                                                            \
          ".cfi_endproc\n"                                                                         \
          ".size " #name ", . - " #name "\n"                                                       \
          ".popsection")

#endif
