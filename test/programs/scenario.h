/* For programs that are run as `PROGRAM SCENARIO [NUMBER...]`, and exit 0 if all is as expected. */
#ifndef GLEANER_TEST_PROGRAMS_SCENARIO_H
#define GLEANER_TEST_PROGRAMS_SCENARIO_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"

#define EXPECT(condition) ((condition) ? (void)0 : unexpected(#condition, __FILE__, __LINE__))

__attribute__((noreturn)) static inline void unexpected(const char *what, const char *file,
                                                        int line) {
  fprintf(stderr, "%s:%d: expected %s\n", file, line, what);
  _exit(EXIT_FAILURE);
}

struct scenario {
  const char *name;
  void (*run)(void);
};

#define SCENARIO(function)                                                                         \
  { #function, function }

static size_t scenario_numbers[4];

/* The name "all" runs each in turn. */
static inline int run_scenario(const struct scenario *scenarios, size_t count, char **argv) {
  EXPECT(argv[1]);
  for (size_t i = 0; i < COUNT_OF(scenario_numbers) && argv[i + 2]; i++)
    scenario_numbers[i] = strtoul(argv[i + 2], NULL, 10);
  size_t ran = 0;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(argv[1], scenarios[i].name) != 0 && strcmp(argv[1], "all") != 0) continue;
    scenarios[i].run();
    ran++;
  }
  EXPECT(ran > 0);
  return EXIT_SUCCESS;
}

#define SCENARIO_MAIN(...)                                                                         \
  int main(int argc, char **argv) {                                                                \
    (void)argc;                                                                                    \
    static const struct scenario scenarios[] = {__VA_ARGS__};                                      \
    return run_scenario(scenarios, COUNT_OF(scenarios), argv);                                     \
  }

/* Hides a value from the compiler, which would warn of, or remove, a deliberate misuse. */
static inline size_t opaque(size_t value) {
  __asm__ volatile("" : "+r"(value) : : "memory");
  return value;
}

static inline void *opaque_pointer(const void *pointer) { return (void *)opaque((size_t)pointer); }

static inline void *new_filled(size_t size, int byte) {
  void *block = malloc(size);
  EXPECT(block);
  return opaque_pointer(memset(block, byte, size));
}

static inline bool is_filled(const void *block, size_t size, int byte) {
  const unsigned char *bytes = block;
  return !size || (bytes[0] == (unsigned char)byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Leaks `total` bytes in blocks of `size`. */
static inline void make_garbage(size_t total, size_t size) {
  for (size_t made = 0; made < total; made += size) new_filled(size, '#');
}

#endif
