/* Arrays that an optimised loop keeps only as derived pointers survive, and the roots that are
 * guessed for them retain no leaked queue. test/derived/run.py runs larger samples. */
#include <stdlib.h>

#include "base/bits.h"
#include "support/command.h"

enum { SHAPE_COUNT = 48, TIMEOUT_SECONDS = 900 };

static void skip_unless_installed(const char *program) {
  if (RUN(ARGS("sh", "-c", "command -v \"$0\"", program)).status != 0)
    cr_skip_test("%s is not installed", program);
}

static size_t count_occurrences(const char *text, const char *part) {
  size_t count = 0;
  for (; (text = strstr(text, part)); text++) count++;
  return count;
}

/* Every configuration but "default" has reclaim=all, so only the root scan protects the arrays. */
static void check_shapes(const char *compiler, const char *flags, const char *leak_thread_mode) {
  skip_unless_installed("python3");
  skip_unless_installed(compiler);
  struct outcome outcome = RUN(ARGS("python3", source_path("test/derived/run.py"), "--library",
                                    built_library(), "--directory", temp_directory(), "--compiler",
                                    compiler, formatted("--flags=%s", flags), "--seed", "ci",
                                    "--shapes", formatted("%d", SHAPE_COUNT), "--configurations",
                                    formatted("inline,%s,default", leak_thread_mode)),
                               .timeout_s = TIMEOUT_SECONDS);
  assert_status(outcome, 0);
  const char *counts = formatted(": shapes=%d wrong=0 without_reclamation=0 ", SHAPE_COUNT);
  cr_assert_eq(count_occurrences(outcome.out, counts), 2, "%s", outcome.out);
  cr_assert_eq(count_occurrences(outcome.out, " default: shapes="), 1, "%s", outcome.out);
}

Test(derived_pointers, gcc_o2) { check_shapes("gcc", "-O2", "thread"); }
Test(derived_pointers, gcc_o3) { check_shapes("gcc", "-O3", "signal"); }
Test(derived_pointers, clang_o2) { check_shapes("clang", "-O2", "short"); }
Test(derived_pointers, clang_o3) { check_shapes("clang", "-O3", "thread"); }
Test(derived_pointers, gfortran_o2) { check_shapes("gfortran", "-O2", "signal"); }
Test(derived_pointers, gfortran_o3) { check_shapes("gfortran", "-O3", "short"); }

Test(derived_pointers, guessed_roots_retain_no_leaked_queue) {
  const char *node_sizes[] = {"32", "400", "5000"};
  for (size_t i = 0; i < COUNT_OF(node_sizes); i++) {
    struct outcome outcome =
        RUN(ARGS(build_path("test/derived/leaked_queue"), node_sizes[i]), .gleaner = "reclaim=all");
    assert_status(outcome, 0);
    cr_assert_lt(outcome.peak_bytes, 128 * MIB, "peak of %zu MiB with nodes of %s bytes",
                 outcome.peak_bytes / MIB, node_sizes[i]);
  }
}
