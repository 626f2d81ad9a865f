/* The x86-64 side of os/cpu.h. */
#ifndef GLEANER_OS_CPU_X86_64_H
#define GLEANER_OS_CPU_X86_64_H

#include "base/bits.h"

#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define CACHE_LINE_BYTES 64

/* Leaf functions keep live data this far below the stack pointer. */
#define RED_ZONE_BYTES 128

/* The bits of a word that form an address; programs keep tags in the others. */
#define ADDRESS_MASK (((uintptr_t)1 << 48) - 1)

static ALWAYS_INLINE long cpu_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

/* For the body of a spin loop. */
static inline void cpu_relax(void) { __builtin_ia32_pause(); }

/* So many take about as long as a sleep and a wake-up would. */
enum { SPINS_BEFORE_SLEEP = 200 };

/* The same value, but the compiler cannot know. */
static ALWAYS_INLINE uintptr_t cpu_opaque(uintptr_t value) {
  __asm__("" : "+r"(value));
  return value;
}

/* `condition ? a : b`, never by a branch. */
static ALWAYS_INLINE void *cpu_choose(bool condition, void *a, void *b) {
  __asm__("test %1, %1\n cmovnz %2, %0" : "+r"(b) : "q"(condition), "r"(a) : "cc");
  return b;
}

/* A fast-running counter, good as a seed. */
static inline uint64_t cpu_ticks(void) { return __builtin_ia32_rdtsc(); }

/* glibc stores some registers of a jmp_buf as rotate_left(value ^ guard, 17), with the guard of the
 * process at %fs:0x30 (PTR_MANGLE). */
enum { SCRAMBLE_ROTATION = 17 };

static inline uintptr_t cpu_scramble_guard(void) {
  uintptr_t guard;
  __asm__("mov %%fs:0x30, %0" : "=r"(guard));
  return guard;
}

static inline uintptr_t cpu_scramble(uintptr_t value, uintptr_t guard) {
  value ^= guard;
  return value << SCRAMBLE_ROTATION | value >> (64 - SCRAMBLE_ROTATION);
}

static inline uintptr_t cpu_unscramble(uintptr_t word, uintptr_t guard) {
  return (word >> SCRAMBLE_ROTATION | word << (64 - SCRAMBLE_ROTATION)) ^ guard;
}

#endif
