/* The manual and the completion describe the real product, and their examples run. */
#include <stdlib.h>

#include "base/options.h"
#include "system/installation.h"

/* Each of these functions prints a list. */
static const char lists[] =
    "gleaner() { \"$GLEANER\" \"$@\"; };"
    "subcommands() { gleaner nonesuch 2>&1 | sed 's/.* are //; s/ (.*//; s/, /\\n/g'; };"
    "options_of() { gleaner \"$1\" --nonesuch 2>&1 | sed 's/.* are //; s/, /\\n/g'; };"
    "formats() { gleaner leaks --format=x 2>&1 | sed 's/.* are //; s/, /\\n/g'; };"
    "roff() { sed 's/\\\\-/-/g; s/\\\\(aq/\\x27/g; s/\\\\(ti/~/g; s/\\\\e/\\\\/g' "
    "\"$SOURCE/doc/$1\"; };"
    "tags() { roff \"$1\" | sed -n \"/^.SH $2/,/^.SH/p\" | sed -n '/^.TP/ { n; p }'; };"
    "section() { sed -n \"/^## $1/,/^##/p\" \"$SOURCE/doc/options.md\"; };"
    "first_column() { section \"$1\" | cut -s -d'|' -f2 | grep -o '`[^`]*`' | tr -d '`'; };";

static const char *printed_by(const char *script) {
  struct outcome outcome =
      RUN(ARGS("bash", "-c", formatted("%s %s", lists, script)), .directory = temp_directory(),
          .env = ARGS(formatted("GLEANER=%s", built_command()),
                      formatted("SOURCE=%s", source_path(""))));
  cr_assert_str_empty(outcome.err, "%s", outcome.err);
  return outcome.out;
}

static void assert_same_lists(const char *documented, const char *real) {
  const char *said = printed_by(formatted("{ %s; } | sort -u", documented));
  const char *found = printed_by(formatted("{ %s; } | sort -u", real));
  cr_assert(*found && !strcmp(said, found), "%s gives:\n%sbut the truth is:\n%s", documented, said,
            found);
}

Test(man_page, has_the_subcommands_and_their_options) {
  assert_same_lists("tags gleaner.1 SUBCOMMANDS | cut -d' ' -f2", "subcommands");
  assert_same_lists("tags gleaner.1 OPTIONS | grep -o -- '--[a-z-]*'; echo --help",
                    "for name in $(subcommands); do options_of $name; done");
}

Test(man_page, has_the_choices_that_help_gives) {
  assert_same_lists("tags gleaner.1 OPTIONS | grep -v format= | grep -o -- '--[a-z-]*=[a-z|]\\+'",
                    "gleaner leaks --help | grep -o -- '--[a-z-]*=[a-z|]\\+'");
  assert_same_lists("tags gleaner.1 OPTIONS | sed -n 's/.*--format=//p' | tr '|' '\\n'", "formats");
}

Test(man_page, declares_what_the_header_does) {
  const char *split_prototypes = "tr -d '\" \\n' | tr ';' '\\n'";
  assert_same_lists(
      formatted("roff gleaner.3 | sed -n '/^.SH SYN/,/^.fi/ s/^.BI\\? \\([^#]\\)/\\1/p' | %s",
                split_prototypes),
      formatted("awk '/^GLEANER_API/,/;/' \"$SOURCE/include/gleaner.h\" | sed s/GLEANER_API// | %s",
                split_prototypes));
  const char *fields = "sed -n '/^struct/,/^}/ s/;.*//p' | cat -n";
  assert_same_lists(formatted("roff gleaner.3 | %s", fields),
                    formatted("cat \"$SOURCE/include/gleaner.h\" | %s", fields));
}

Test(man_page, has_a_program_that_works) {
  printed_by("roff gleaner.3 | sed -n '/^#include/,/^}/p' >example.c");
  struct outcome outcome = run_beside_installation(
      "cc -Wall -Werror example.c $(pkg-config --cflags --libs gleaner) -Wl,-rpath,\"$LIB\";"
      "./a.out");
  assert_contains(outcome.out, "intact, and ");
  cr_assert_gt(strtoul(outcome.out + strlen("intact, and "), NULL, 10), 900, "%s", outcome.out);
}

Test(options_page, has_each_option_with_its_values_and_default) {
  const char *table = printed_by("section Options | tr -d '\\\\'");
  const char *names = "";
  for (const struct option_row *row = option_table; row->help; row++) {
    assert_contains(table, formatted("| `%s=%s` | ", row->name, row->values));
    if (row->kind == OPTION_CHOICE)
      assert_contains(table, formatted("`%s=%s` | `%.*s` |", row->name, row->values,
                                       (int)strcspn(row->values, "|"), row->values));
    names = formatted("%s echo %s;", names, row->name);
  }
  assert_same_lists("section Options | sed -n 's/^| `\\([a-z_-]*\\)=.*/\\1/p'",
                    formatted("%s :", names));
}

Test(options_page, has_the_fields_of_the_statistics) {
  assert_same_lists("first_column Statistics",
                    "gleaner run --reclaim=no --stats=/dev/stdout true | cut -s -d'\"' -f2");
}

Test(options_page, quotes_real_notices) {
  assert_same_lists("first_column Notices",
                    "first_column Notices | grep -rhoFf - \"$SOURCE/src\" --include='*.c'");
}

/* On glibc, this server needs some 480 MiB. */
Test(options_page, has_commands_that_keep_a_leaking_server_small) {
  struct outcome outcome = run_beside_installation(
      "cp \"$SOURCE/bench/demo.c\" server.c; cc -o server server.c; export LD_LIBRARY_PATH=$LIB;"
      "sed -n '/^```sh/,/^```/ { /^```/!p }' \"$SOURCE/doc/options.md\" >examples;"
      "sh -e examples >output; cat output;"
      "[ $(grep -c 'peak memory' output) = $(grep -c '\\./server' examples) ]");
  const char *label = "peak memory ";
  for (const char *at = outcome.out; (at = strstr(at, label)); at++)
    cr_assert_lt(strtoul(at + strlen(label), NULL, 10), 200, "%s", outcome.out);
}

Test(every_page, has_commands_that_run) {
  printed_by("{ cat \"$SOURCE\"/doc/*.md; roff gleaner.1; } |"
             "  grep -E '^gleaner .* -- (make check|./program|./server)' >examples");
  const char *examples = read_whole_file(temp_path("examples"));
  assert_contains(examples, "--baseline");
  run_beside_installation("unset MAKEFLAGS; mkdir tests; echo 'check: ; tests/test_a' >Makefile;"
                          "for name in program server tests/test_a; do"
                          "  cp \"$BUILD/test/programs/empty\" $name; "
                          "done; sh -ex examples");
}

/* What Tab offers at the end of `line`. Like readline, this makes each '=' a word. */
static const char *completions(const char *line) {
  return formatted("source /usr/share/bash-completion/bash_completion;"
                   "source \"$SOURCE/completion/gleaner\"; compopt() { :; };"
                   "COMP_LINE=\"gleaner %s\"; COMP_POINT=${#COMP_LINE};"
                   "read -ra COMP_WORDS <<<\"${COMP_LINE//=/ = }\";"
                   "[[ $COMP_LINE != *' ' ]] || COMP_WORDS+=('');"
                   "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=();"
                   "_gleaner; printf '%%s\\n' \"${COMPREPLY[@]%%=}\"",
                   line);
}

Test(completion, offers_the_subcommands_and_the_options_of_each) {
  assert_same_lists(completions(""), "subcommands; echo --help; echo --version");
  assert_same_lists(completions("help "), "subcommands");
  char *names = formatted("%s", printed_by("subcommands"));
  for (char *name; (name = strsep(&names, "\n")) && *name;)
    assert_same_lists(completions(formatted("%s --", name)), formatted("options_of %s", name));
}

Test(completion, offers_values) {
  assert_same_lists(completions("leaks --format="), "formats");
  assert_same_lists(completions("status --format "), "echo text; echo json");
  assert_same_lists(completions("run --log=a --free=s"), "echo safe");
  write_whole_file(temp_path("earlier.json"), "");
  assert_same_lists(completions("leaks --baseline=ear"), "echo earlier.json");
}

Test(completion, hands_the_command_over) {
  const char *lines[] = {"run -- options_o", "run options_o", "run --every 1M options_o",
                         "leaks --only=a --fail-on-growth options_o"};
  for (size_t i = 0; i < COUNT_OF(lines); i++)
    assert_same_lists(completions(lines[i]), "echo options_of");
  assert_same_lists(
      formatted("complete -W --inner formats; %s", completions("run --free=safe -- formats --")),
      "echo --inner");
}
