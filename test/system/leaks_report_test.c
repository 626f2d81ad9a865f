/* What `gleaner leaks` writes, and the suppressions and baselines that it reads. */
#include <unistd.h>

#include "system/leaks_command.h"

static const char *file(const char *name) { return read_whole_file(temp_path(name)); }
static long number(const char *name, const char *key) {
  return (long)json_file_number(temp_path(name), key);
}

/* Builds DIRECTORY/spill from the source as the sed script `edit` leaves it. */
static const char *rebuilt(const char *directory, const char *edit, const char *flags) {
  const char *script = "mkdir -p \"$1\" && cd \"$1\" && sed \"$2\" \"$0\" >spill.c && "
                       "cc $3 -fno-builtin -o spill spill.c";
  assert_status(RUN(ARGS("sh", "-c", script, source_path("test/programs/spill.c"),
                         temp_path(directory), edit, flags)),
                0);
  return formatted("%s/spill", temp_path(directory));
}

Test(text, has_lines_the_source_structures_and_cycles) {
  struct outcome outcome = LEAKS(rebuilt("a", "", "-g"), "name", "record", "ring");
  assert_says(outcome, 23, "lose_name at a/spill.c:18\n");
  assert_contains(outcome.err, "/* the line to blame */");
  assert_contains(outcome.err, "116 bytes in 2 blocks lost\n");
  assert_contains(outcome.err, "holding 100 bytes in 1 block, from calloc:\n      #0  new_text");
  assert_contains(outcome.err, "32 bytes in 2 blocks lost, with a cycle\n");
  cr_assert_null(strchr(outcome.err, '\033'));
}

Test(text, names_come_from_a_separate_debug_file_or_else_are_offsets) {
  const char *program = rebuilt("a", "", "-g");
  in_temp_directory("cd a && objcopy --only-keep-debug spill spill.debug && "
                    "objcopy --strip-all --add-gnu-debuglink=spill.debug spill");
  assert_says(LEAKS(program, "buffer"), 23, "lose_buffer at a/spill.c:20");
  in_temp_directory("rm a/spill.debug");
  assert_says(LEAKS(program, "buffer"), 23, "#0  spill+0x");
}

Test(text, kept_blocks_are_shown_on_request_and_fail_nothing) {
  cr_assert_null(strstr(LEAKS(SPILL, "keep").err, "keep_blocks"));
  struct outcome outcome = LEAKS("--show=possible", SPILL, "keep");
  assert_says(outcome, 0, "50 bytes in 1 block possibly lost\n");
  cr_assert_null(strstr(outcome.err, "still reachable\n  in"));
  assert_says(LEAKS("--show=reachable", SPILL, "keep"), 0, "70 bytes in 1 block still reachable\n");
}

static const char *on_a_terminal(const char *setting) {
  const char *line = formatted("'%s' leaks '%s' name", built_command(), SPILL);
  struct outcome outcome =
      RUN(ARGS("env", "TERM=xterm", "NO_COLOR=", setting, "script", "-qec", line, "/dev/null"));
  assert_status(outcome, 23);
  assert_contains(outcome.out, "lose_name");
  return outcome.out;
}

Test(text, is_coloured_on_a_terminal_unless_declined) {
  assert_contains(on_a_terminal("NO_COLOR="), "\033[1;31m10 bytes");
  cr_assert_null(strchr(on_a_terminal("NO_COLOR=1"), '\033'));
  cr_assert_null(strchr(on_a_terminal("TERM=dumb"), '\033'));
}

Test(outputs, several_formats_come_from_one_run) {
  assert_says(LEAKS("--format=json", "--output=j", "--format=sarif", "--output=s", "--output=r.xml",
                    "--output=r.folded", SHELL("cd /; exec $0 record")),
              23, "1 leak: 116 bytes");
  cr_assert_eq(number("j", "lost_bytes"), 116);
  cr_assert_eq(number("j", "lost_blocks"), 2);
  assert_contains(file("s"), "\"version\": \"2.1.0\"");
  assert_contains(file("r.xml"), "<failure message=\"116 bytes in 2 blocks lost\"");
  assert_contains(file("r.folded"), "main;lose_record 16\n");
  assert_contains(LEAKS("--format=json", "--output=-", SPILL).out, "\"lost_bytes\": 0");
}

Test(outputs, a_mistake_is_named_before_the_command_starts) {
  assert_says(LEAKS("--output=no/r.json", "touch", "ran"), 125, "cannot write no/r.json");
  assert_says(LEAKS("--format=yaml", "touch", "ran"), 125, "unknown format 'yaml'");
  assert_says(LEAKS("--format=json", "--format=junit", "touch", "ran"), 125, "its own --output");
  write_whole_file(temp_path("rules"), "leak:a\n\nrace:b\n");
  assert_says(LEAKS("--suppressions=rules", "touch", "ran"), 125, "rules:3: ");
  write_whole_file(temp_path("old"), "{\n\"version\": 1,\n\"leaks\": [}\n");
  assert_says(LEAKS("--baseline=old", "touch", "ran"), 125, "old:3: ");
  assert_says(LEAKS("--baseline=none", "touch", "ran"), 125, "none: No such file");
  cr_assert(access(temp_path("ran"), F_OK) != 0);
}

Test(outputs, a_file_is_whole_or_as_it_was) {
  write_whole_file(temp_path("r.json"), "earlier");
  /* The limit falls on the parent alone, so the records are whole. */
  assert_says(LEAKS("--only=spill", "--output=r.json",
                    SHELL("$0 name ring record; prlimit --pid $PPID --fsize=1000")),
              125, "cannot write r.json");
  cr_assert_str_eq(in_temp_directory("cat r.json*"), "earlier");
  assert_says(LEAKS("--output=/dev/full", SPILL), 125, "No space left");
}

Test(outputs, hostile_paths_symbols_and_arguments_give_valid_files) {
  const char *hostile = "\"<b>&']]>\xff\033[2J\n;";
  const char *program = rebuilt(hostile, "", "");
  assert_status(
      RUN(ARGS("objcopy", "--redefine-sym", formatted("lose_buffer=%s", hostile), program)), 0);
  struct outcome outcome = LEAKS("--format=text", "--output=/dev/stderr", "--output=r.json",
                                 "--output=r.sarif", "--output=r.xml", "--output=r.folded",
                                 "--gen-suppressions=rules", program, "buffer", hostile);
  assert_says(outcome, 23, "#0  \"<b>&']]>\uFFFD\uFFFD[2J\uFFFD;");
  in_temp_directory("python3 -c 'import json, xml.dom.minidom as x; x.parse(\"r.xml\"); "
                    "[json.load(open(f, encoding=\"utf-8\")) for f in (\"r.json\", \"r.sarif\")]'");
  cr_assert_str_eq(file("r.folded"), "main;\"<b>&']]>\uFFFD\uFFFD[2J\uFFFD: 1000\n");
  assert_status(LEAKS("--suppressions=rules", program, "buffer"), 0);
  assert_status(LEAKS("--baseline=r.json", program, "buffer"), 0);
}

Test(suppressions, of_both_peers_apply_and_the_unused_are_listed) {
  write_whole_file(temp_path("lsan"), "# known\r\nleak:lose_rec\r\n\r\nleak:^nothing$\r\n");
  write_whole_file(temp_path("valgrind"),
                   "{\n other\n Memcheck:Cond\n fun:main\n}\n"
                   "{\n name\n Memcheck:Leak\n match-leak-kinds: definite\n fun:malloc\n"
                   " fun:strdup\n ...\n fun:ma?n\n}\n");
  struct outcome outcome =
      LEAKS("--suppressions=lsan", "--suppressions=valgrind", SPILL, "name", "record");
  assert_says(outcome, 0, "126 bytes in 3 blocks suppressed by 2 rules");
  assert_contains(outcome.err, "unused suppression lsan:4");
  assert_status(LEAKS("--suppressions=lsan", "--output=r.json", SPILL, "name", "record"), 23);
  cr_assert_eq(number("r.json", "lost_bytes"), 10);
}

Test(suppressions, those_generated_hide_just_what_was_found) {
  static const char *const syntaxes[] = {"valgrind", "lsan"};
  for (size_t i = 0; i < sizeof syntaxes / sizeof *syntaxes; i++) {
    assert_status(LEAKS("--gen-suppressions=rules", "--suppression-syntax", syntaxes[i], SPILL,
                        "name", "record", "ring"),
                  23);
    assert_status(LEAKS("--suppressions=rules", SPILL, "name", "record", "ring"), 0);
    assert_says(LEAKS("--suppressions=rules", SPILL, "name", "buffer"), 23, "1 leak: 1,000 bytes");
  }
  assert_says(LEAKS("--gen-suppressions", SPILL, "name"), 23, "Memcheck:Leak");
}

Test(suppressions, those_generated_name_an_inlined_function_as_valgrind_does) {
  write_whole_file(temp_path("a.cc"),
                   "int *volatile last;\n"
                   "inline __attribute__((always_inline)) void lose(int n) { last = new int[n]; }\n"
                   "int main(int count, char **) { lose(count); last = nullptr; }\n");
  in_temp_directory("c++ -g -O1 a.cc");
  assert_status(LEAKS("--gen-suppressions=rules", "./a.out"), 23);
  assert_contains(file("rules"), "fun:lose\n");
  assert_status(LEAKS("--suppressions=rules", "./a.out"), 0);
}

Test(text, a_deep_recursion_takes_two_lines) {
  write_whole_file(temp_path("a.c"), "#include <stdlib.h>\n"
                                     "void dive(int n) { if (n) dive(n - 1); else malloc(7); }\n"
                                     "int main(void) { dive(100); }\n");
  in_temp_directory("cc -w -g -O0 -fno-builtin a.c");
  assert_says(LEAKS("./a.out"), 23, "(the same call 99 more times)\n    #101 main");
}

Test(baseline, is_replaced_only_by_another) {
  assert_status(LEAKS("--output=known", "--format=json", SPILL, "name"), 23);
  assert_says(LEAKS("--baseline=known", "--output=known", SPILL), 125, "would lose the baseline");
  assert_status(LEAKS("--baseline=known", "--output=known", "--format=json", SPILL, "name"), 0);
}

Test(baseline, survives_a_rebuild_moved_lines_and_another_checkout) {
  assert_status(LEAKS("--output=old.json", rebuilt("a", "", "-g -O0"), "name", "record", "ring"),
                23);
  in_temp_directory("rm -r a");
  const char *moved = rebuilt("elsewhere/b", "s/^APART/\\n\\n&/", "-g -O2");
  assert_says(LEAKS("--baseline=old.json", moved, "name", "record", "ring"), 0, "excuses 3 leaks");
  assert_says(LEAKS("--baseline=old.json", "--output=new.json", moved, "name", "buffer"), 23,
              "1 new leak: 1,000 bytes");
  cr_assert_eq(number("new.json", "lost_bytes"), 1000);
  assert_says(LEAKS("--baseline=new.json", moved, "name", "buffer"), 0, "no new leaks");
}

Test(baseline, survives_adding_or_dropping_debug_information) {
  write_whole_file(temp_path("a.c"),
                   "#include <stdlib.h>\n"
                   "void *volatile last;\n"
                   "static void lose(size_t size) { last = malloc(size); last = 0; }\n"
                   "int main(int count, char **words) { lose(7);\n"
                   "  if (count > 1) lose(9); }\n");
  static const char *const builds[] = {"cc -g -O2 a.c", "cc -O2 a.c", "cc -g -O2 a.c"};
  for (size_t i = 0; i < 2; i++) {
    in_temp_directory(builds[i]);
    assert_status(LEAKS("--output=old.json", "./a.out"), 23);
    in_temp_directory(builds[i + 1]);
    assert_status(LEAKS("--baseline=old.json", "--fail-on-growth", "./a.out"), 0);
    assert_says(LEAKS("--baseline=old.json", "./a.out", "more"), 23, "1 new leak: 9 bytes");
  }
}

Test(baseline, growth_fails_only_on_request) {
  assert_status(LEAKS("--output=old.json", SPILL, "name"), 23);
  assert_says(LEAKS("--baseline=old.json", SPILL, "name", "name"), 0, "1 has grown");
  assert_says(LEAKS("--baseline=old.json", "--fail-on-growth", SPILL, "name", "name"), 23,
              "10 bytes in 1 block more than in the baseline");
}
