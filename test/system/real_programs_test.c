/* The distribution's own binaries give the same output as on glibc, and hide no pointers. */
#include "system/audited.h"

/* Rather than a version manager's wrapper scripts. */
#define SYSTEM_PATH "PATH=/usr/bin:/bin:/usr/local/bin"

static void assert_same_as(struct outcome expected, struct command command, const char *options) {
  command.gleaner = options;
  struct outcome outcome = run_command(command);
  assert_status(outcome, 0);
  cr_assert(strcmp(outcome.out, expected.out) == 0, "output differs with '%s'", options);
  cr_assert_str_eq(outcome.err, expected.err, "with '%s': %s", options, outcome.err);
}

/* `script` starts in bench/real, and has an empty directory in $SCRATCH. */
static void assert_unchanged(const char *every, const char *script) {
  struct command command = {
      .argv = ARGS("sh", "-ec", formatted("export SCRATCH=$(mktemp -d); %s", script)),
      .env = ARGS(SYSTEM_PATH, formatted("TMPDIR=%s", temp_directory())),
      .directory = source_path("bench/real"),
  };
  struct outcome expected = run_command(command);
  assert_status(expected, 0);
  cr_assert_str_not_empty(expected.out);
  assert_same_as(expected, command, "");
  assert_same_as(expected, command,
                 formatted("reclaim=all:every=%s:stats=%s", every, temp_path("stats.%p")));
  double collections = collections_in_all_processes();
  cr_assert_geq(collections, 10, "only %.0f collections", collections);
  command.argv = under_audit(command.argv);
  assert_audit_is_clean(run_command(command));
}

Test(real_programs, lua) { assert_unchanged("256K", "lua5.4 work.lua 5"); }
Test(real_programs, perl) { assert_unchanged("256K", "perl work.pl 4"); }
Test(real_programs, python) { assert_unchanged("64K", "PYTHONMALLOC=pymalloc python3 work.py 3"); }

Test(real_programs, python_on_malloc) {
  assert_unchanged("512K", "PYTHONMALLOC=malloc python3 work.py 3");
}

Test(real_programs, sqlite) {
  assert_unchanged("256K", "sqlite3 -cmd '.parameter set @rows 20000' :memory: '.read work.sql'");
}

Test(real_programs, jq) { assert_unchanged("256K", "jq -n --argjson rows 5000 -f work.jq"); }

Test(real_programs, gawk) {
  assert_unchanged("256K",
                   "gawk 'BEGIN { for (i = 0; i < 50000; i++) {"
                   "  word = sprintf(\"%x\", i * 7919); gsub(/[a-c]/, \"&&\", word);"
                   "  seen[i % 5000][length(word)] = word; all[i] = word }"
                   "for (i = asort(all); i > 0; i -= 97) print all[i], length(seen[i % 5000]) }'");
}

Test(real_programs, gcc) {
  assert_unchanged("512K", "gcc -O1 -c -o \"$SCRATCH/unit.o\" unit.c; cksum <\"$SCRATCH/unit.o\"");
}

Test(real_programs, git) {
  assert_unchanged("256K",
                   "cd \"$SCRATCH\"; export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1;"
                   "unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; git init -q -b main;"
                   "git config user.name test; git config user.email test@example.org;"
                   "for i in 2 3 4 5 6; do"
                   "  seq 1 $i 30000 >a; seq ${i}000 >b; git add .; git commit -qm $i; "
                   "done;"
                   "git gc -q --aggressive; git fsck; git log -p --format=%T%s | cksum");
}

Test(real_programs, xz_on_two_threads) {
  assert_unchanged("16K", "cd \"$SCRATCH\"; seq 400000 >data; xz -1 -T2 --block-size=128K -k data;"
                          "cksum <data.xz; xz -d -T2 <data.xz | cmp - data");
}

Test(real_programs, ruby) {
  assert_unchanged(
      "256K",
      "ruby -rjson -rdigest/sha1 -e 'puts (1..4).map { |n| Thread.new {"
      "  rows = Enumerator.new { |out| 800.times { |i| out << {i => i.to_s * 40} } };"
      "  text = Array.new(800) { JSON.generate(rows.next) }.join(\",\");"
      "  GC.start; Digest::SHA1.hexdigest(JSON.parse(\"[#{text}]\").inspect.gsub(/1+/, n.to_s))"
      "} }.map(&:value)'");
}

Test(real_programs, cxx_with_exceptions_and_cancellation) {
  assert_unchanged("4K", formatted("exec '%s'", built_program("unwinding")));
}
