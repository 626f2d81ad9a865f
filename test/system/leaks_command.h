/* Shared by the suites of `gleaner leaks`. */
#ifndef GLEANER_TEST_SYSTEM_LEAKS_COMMAND_H
#define GLEANER_TEST_SYSTEM_LEAKS_COMMAND_H

#include "support/command.h"

#define SPILL built_program("spill")
#define LEAKS_ARGS(...) ARGS(built_command(), "leaks", __VA_ARGS__)

/* Runs in the test's own directory. */
#define LEAKS(...) RUN(LEAKS_ARGS(__VA_ARGS__), .directory = temp_directory())

/* `script` has the program spill as $0. */
#define SHELL(script) "sh", "-c", (script), SPILL

#define assert_says(run, expected, message)                                                        \
  do {                                                                                             \
    struct outcome said = (run);                                                                   \
    assert_status(said, expected);                                                                 \
    assert_contains(said.err, message);                                                            \
  } while (0)

static inline const char *in_temp_directory(const char *script) {
  struct outcome outcome = RUN(ARGS(SHELL(script)), .directory = temp_directory());
  assert_status(outcome, 0);
  return outcome.out;
}

#endif
