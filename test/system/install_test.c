/* An installation, as users link to it and run it. */
#include "base/bits.h"
#include "system/installation.h"

static void assert_linking_works(const char *flags) {
  run_beside_installation(formatted("for name in contract lifetime empty; do"
                                    "  compile -o $name \"$PROGRAMS/$name.c\" %s; "
                                    "done;"
                                    "c++ -o cxx \"$PROGRAMS/cxx.cc\" -Wl,--as-needed %s",
                                    flags, flags));
  assert_status(RUN(ARGS(temp_path("contract"), "all")), 0);
  const char *leaky[] = {"lifetime", "cxx"};
  for (size_t i = 0; i < COUNT_OF(leaky); i++) {
    struct outcome outcome = RUN(ARGS(temp_path(leaky[i])));
    assert_status(outcome, 0);
    cr_assert_lt(outcome.peak_bytes, 100 * MIB, "%s: %s", leaky[i], outcome.err);
  }
  /* This one never names malloc, and must have the library all the same. */
  assert_status(RUN(ARGS(temp_path("empty")), .env = ARGS("GLEANER_OPTIONS=faulty")), 125);
}

Test(install, programs_link_to_the_shared_library) {
  assert_linking_works("$(pkg-config --cflags --libs gleaner) -Wl,-rpath,\"$LIB\"");
}

Test(install, programs_link_to_the_archive) {
  assert_linking_works("-Wl,-Bstatic $(pkg-config --static --libs gleaner) -Wl,-Bdynamic");
}

Test(install, a_wholly_static_program_says_that_it_cannot_work) {
  run_beside_installation("compile -static -o empty \"$PROGRAMS/empty.c\""
                          "  $(pkg-config --static --libs gleaner)");
  struct outcome outcome = RUN(ARGS(temp_path("empty")));
  assert_status(outcome, 125);
  assert_contains(outcome.err, "without -static");
}

Test(install, every_subcommand_works) {
  run_beside_installation(
      "compile -g -o spill \"$PROGRAMS/spill.c\";"
      "gleaner leaks -- ./spill name 2>&1 | grep lose_name;"
      "gleaner audit -- ./spill; gleaner heap -- ./spill keep 2>&1 | grep keep_blocks;"
      "gleaner run --mode=leaks -- ./spill name 2>&1 | grep lose_name;"
      "mkfifo ready; gleaner run -- ./spill wait >ready & read -r _ <ready;"
      "gleaner status --pid=$! | grep 'reclaiming: *yes'");
}

/* LD_PRELOAD then names a link to the library, in a directory that others may write beside. */
Test(install, the_library_finds_its_command_under_a_prefix_with_a_blank) {
  struct outcome outcome = run_beside_installation(
      "compile -g -o spill \"$PROGRAMS/spill.c\"; mv moved 'a b'; mkdir run;"
      "XDG_RUNTIME_DIR=$PWD/run 'a b'" GLEANER_BINDIR
      "/gleaner run --mode=leaks ./spill name || :");
  assert_contains(outcome.err, "lose_name");
}

Test(install, has_manual_pages_and_completion_and_uninstalls_cleanly) {
  struct outcome listed = run_beside_installation(
      "find -L moved -type f;"
      "MAKEFLAGS= make -s -C \"$BUILD\" uninstall DESTDIR=\"$PWD/moved\" >/dev/null;"
      "! find moved ! -type d | grep . >&2");
  const char *names[] = {"/man1/gleaner.1\n", "/man3/gleaner.3\n", "/man3/gleaner_keep.3\n",
                         "/completions/gleaner\n", "/options.md\n"};
  for (size_t i = 0; i < COUNT_OF(names); i++) assert_contains(listed.out, names[i]);
}

Test(install, the_command_finds_its_library) {
  assert_contains(run_beside_installation("\"$BIN/gleaner\" run cat /proc/self/maps").out,
                  formatted("%s" GLEANER_LIBDIR "/libgleaner.so", temp_path("moved")));
}

Test(install, the_library_needs_only_libc) {
  struct outcome needed = run_beside_installation(
      "objdump -p \"$LIB/libgleaner.so\" | awk '/NEEDED|SONAME/ && !/ld-linux/ { print $2 }'");
  cr_assert_str_eq(needed.out, "libc.so.6\nlibgleaner.so.0\n");
}

Test(install, the_libraries_export_only_names_of_libc_and_of_the_api) {
  struct outcome strangers = run_beside_installation(
      "names() { nm -g --defined-only -P \"$@\" | awk -F '[ @]' 'NF > 1 { print $1 }' | sort -u; };"
      "names -D \"$(cc -print-file-name=libc.so.6)\" >libc;"
      "names -D \"$LIB/libgleaner.so\" >shared; names \"$LIB/libgleaner.a\" | diff - shared;"
      "grep -qx malloc shared;"
      "comm -13 libc shared | sed '/^gleaner_/d; /^free.*_sized$/d'");
  cr_assert_str_empty(strangers.out, "%s", strangers.out);
}
