/* What the programs of the leak tests share. Each runs the case that its argument names. */
#ifndef GLEANER_TEST_PROGRAMS_LEAK_CASE_H
#define GLEANER_TEST_PROGRAMS_LEAK_CASE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The user's CFLAGS come after a target's own, and would override -O0. */
#if defined LEAK_UNOPTIMISED && defined __clang__
#pragma clang optimize off
#elif defined LEAK_UNOPTIMISED
#pragma GCC optimize("O0")
#endif

#define SEPARATE __attribute__((noinline))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0                                                                           \
               : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

#define LEAK_CASE(name)                                                                            \
  { #name, name }

struct leak_case {
  const char *name;
  void (*run)(void);
};

static SEPARATE __attribute__((unused)) void **obtain(size_t size) {
  void **block = malloc(size);
  REQUIRE(block);
  ESCAPE(block);
  return block;
}

/* Leaves the address all over the part of the stack that later calls will use. */
static SEPARATE __attribute__((unused)) void lose_and_litter(size_t size) {
  void *litter[1000];
  litter[0] = obtain(size);
  for (size_t i = 1; i < sizeof litter / sizeof *litter; i++) litter[i] = litter[0];
  ESCAPE(litter);
}

static SEPARATE __attribute__((unused)) void wipe_stack(void) {
  char frames[16384] = "";
  ESCAPE(frames);
}

/* `cases` ends with a null name. */
static inline int run_leak_case(const struct leak_case *cases, const char *name) {
  for (; name && cases->name; cases++) {
    if (strcmp(cases->name, name) != 0) continue;
    cases->run();
    return 0;
  }
  return 2;
}

#endif
