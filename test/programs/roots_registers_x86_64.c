/* The only pointer to a block is in a register, or where one was saved. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>

#include "survivor.h"

enum { IDLE, HOLDING, RELEASED };
static volatile int stage;

/* A thread that reveals the address in rax, moves it by `move`, and spins. */
#define SPINNER(name, move, ...)                                                                   \
  static void *name(void *unused) {                                                                \
    __asm__ volatile("mov %1, %%rax; not %%rax;" move "; xor %%eax, %%eax; movl $1, %0;"           \
                     "1: pause; cmpl $1, %0; je 1b"                                                \
                     : "+m"(stage)                                                                 \
                     : "m"(hidden)                                                                 \
                     : "rax", "cc", __VA_ARGS__);                                                  \
    return unused;                                                                                 \
  }

SPINNER(in_r11, "mov %%rax, %%r11", "r11")
SPINNER(in_r15, "mov %%rax, %%r15", "r15")
SPINNER(in_red_zone, "mov %%rax, -120(%%rsp)", "memory")
SPINNER(in_xmm, "movq %%rax, %%xmm15; pslldq $8, %%xmm15", "xmm15")
SPINNER(in_ymm, "vmovq %%rax, %%xmm9; vperm2f128 $8, %%ymm9, %%ymm9, %%ymm9", "xmm9")
SPINNER(in_zmm, "vpbroadcastq %%rax, %%zmm31", "memory")

static void check_spinner(void *(*spinner)(void *)) {
  hide_survivor();
  stage = IDLE;
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, spinner, NULL) == 0);
  while (stage != HOLDING) sched_yield();
  reclaim();
  expect_survived();
  stage = RELEASED;
  EXPECT(pthread_join(thread, NULL) == 0);
}

static void general_registers(void) {
  check_spinner(in_r11);
  check_spinner(in_r15);
  check_spinner(in_red_zone);
}

static void vector_registers(void) {
  check_spinner(in_xmm);
  if (__builtin_cpu_supports("avx")) check_spinner(in_ymm);
  if (__builtin_cpu_supports("avx512f")) check_spinner(in_zmm);
}

/* Calls `function` with the inverse of `inverted` in rbp, and nowhere else. */
void call_with_rbp(void *argument, void *function, uintptr_t inverted);
__asm__(".text\n"
        "call_with_rbp: push %rbp; mov %rdx, %rbp; not %rbp; call *%rsi; pop %rbp; ret");

static void callers_register(void) {
  hide_survivor();
  wipe_stack();
  for (int i = 0; i < 3; i++) call_with_rbp(NULL, gleaner_collect, hidden);
  expect_survived();
  reclaim();
}

/* glibc scrambles rbp there. */
static void jump_buffer(void) {
  static jmp_buf buffer;
  hide_survivor();
  call_with_rbp(buffer, _setjmp, hidden);
  reclaim();
  expect_survived();
}

SCENARIO_MAIN(SCENARIO(general_registers), SCENARIO(vector_registers), SCENARIO(callers_register),
              SCENARIO(jump_buffer))
