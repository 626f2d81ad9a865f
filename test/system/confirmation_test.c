/* The default, reclaim=yes: hidden blocks survive, and leaks are reclaimed. */
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "support/command.h"

static const char *const option_sets[] = {"", "pause=short", "free=safe", "stacks=yes"};

static struct outcome run_with_stats(const char *const *command, const char *options) {
  return RUN(command, .gleaner = formatted("%s:stats=%s", options, temp_path("stats")));
}

static size_t get_statistic(const char *key) {
  return (size_t)json_file_number(temp_path("stats"), key);
}

/* ---- Hidden blocks. The encodings are those of test/programs/hiding.c. ---- */

enum { XOR_KEY = 1 << 0, OFFSET_32 = 1 << 3, ENCODING_COUNT = 4, ANY_ENCODING = 15 };

/* Each encoding in `encodings` runs with one of the option sets. The run with reclaim=force shows
 * that the scenario does hide its records. */
static void assert_survives(const char *scenario, unsigned encodings, size_t min_reclaimed_bytes) {
  const char *program = built_program("hiding");
  for (unsigned i = 0; i < ENCODING_COUNT; i++) {
    unsigned encoding = encodings >> i & 1 ? i : lowest_bit(encodings);
    const char *options = option_sets[(i + strlen(scenario)) % COUNT_OF(option_sets)];
    struct outcome outcome =
        run_with_stats(ARGS(program, scenario, formatted("%u", encoding)), options);
    cr_assert(outcome.status == 0 && !*outcome.err, "encoding %u, options '%s', status %d: %s",
              encoding, options, outcome.status, outcome.err);
    cr_assert_geq(get_statistic("reclaimed_bytes"), min_reclaimed_bytes);
    cr_assert_gt(get_statistic("collections"), 1);
  }
  cr_assert_neq(RUN(ARGS(program, scenario, "0"), .gleaner = "reclaim=force").status, 0);
}

#define BOUNDED(scenario)                                                                          \
  Test(hidden, scenario) { assert_survives(#scenario, ANY_ENCODING, 200 * MIB); }
#define LARGE(scenario, encodings)                                                                 \
  Test(hidden, scenario) { assert_survives(#scenario, encodings, 0); }

BOUNDED(bounded_before_leak)
BOUNDED(bounded_interleaved_with_leak)
BOUNDED(bounded_and_written_during_leak)
BOUNDED(bounded_with_handles_in_file)
BOUNDED(bounded_holding_leaking_site)
LARGE(large_unread, ANY_ENCODING)
LARGE(large_beside_fluctuating_data, ANY_ENCODING)
LARGE(large_beside_shrinking_data, ANY_ENCODING)
LARGE(large_in_moving_table, ANY_ENCODING)
LARGE(large_hidden_in_batches, ANY_ENCODING)
LARGE(large_list_with_hidden_head, ANY_ENCODING)
LARGE(large_table_of_hidden_chains, ANY_ENCODING)
LARGE(large_structures_hidden_when_complete, ANY_ENCODING)
LARGE(large_log_with_plain_tail, ANY_ENCODING)
LARGE(large_read_with_handles_in_file, ANY_ENCODING)
LARGE(large_blocks_unread, ANY_ENCODING)
LARGE(large_from_threads, ANY_ENCODING)
LARGE(large_list_with_encoded_links, XOR_KEY | OFFSET_32)
LARGE(large_overwriting_distinct_values, XOR_KEY)

/* ---- Leaks of 400 to 800 MiB. ---- */

static void assert_bounded(const char *scenario, const char *argument, size_t max_peak_mib) {
  const char *options[] = {"", option_sets[1 + (strlen(scenario) + strlen(argument)) % 3]};
  for (size_t i = 0; i < COUNT_OF(options); i++) {
    struct outcome outcome =
        run_with_stats(ARGS(built_program("leaking"), scenario, argument), options[i]);
    cr_assert(outcome.status == 0 && !*outcome.err, "status %d: %s", outcome.status, outcome.err);
    /* The other options have costs of their own. */
    size_t limit_mib = max_peak_mib + (i ? 200 : 0);
    cr_assert_lt(outcome.peak_bytes, limit_mib * MIB, "peak %zu MiB with '%s'",
                 outcome.peak_bytes / MIB, options[i]);
    cr_assert_gt(get_statistic("confirmed_sites"), 0);
  }
}

Test(leaks, tiny_blocks) { assert_bounded("one_site", "8", 80); }
Test(leaks, medium_blocks) { assert_bounded("one_site", "5000", 80); }
Test(leaks, large_blocks) { assert_bounded("one_site", "3000000", 100); }
Test(leaks, huge_blocks) { assert_bounded("one_site", "20000000", 300); }
Test(leaks, thousands_of_sites) { assert_bounded("many_sites_at_random", "0", 100); }
Test(leaks, thousands_of_sites_in_turn) { assert_bounded("many_sites_in_turn", "0", 150); }
Test(leaks, cyclic_structures) { assert_bounded("structures", "20", 100); }
Test(leaks, small_heads_with_large_members) { assert_bounded("structures", "100000", 120); }
Test(leaks, small_bursts) { assert_bounded("bursts", "1", 100); }
Test(leaks, large_bursts) { assert_bounded("bursts", "40", 400); }
Test(leaks, queue_with_dummy_node) { assert_bounded("queue_with_dummy_node", "0", 130); }
Test(leaks, one_percent_of_a_site) { assert_bounded("one_percent", "0", 160); }
Test(leaks, small_beside_fluctuation) { assert_bounded("beside_fluctuating_data", "200", 130); }
Test(leaks, large_beside_fluctuation) { assert_bounded("beside_fluctuating_data", "1000000", 200); }
Test(leaks, many_threads) { assert_bounded("threads", "64", 130); }

/* Returns the directory of a new memory control group of version 1, or skips the test. */
static const char *create_control_group(size_t limit_bytes) {
  const char *membership = strstr(RUN(ARGS("cat", "/proc/self/cgroup")).out, ":memory:");
  if (!membership) cr_skip_test("there is no version 1 memory controller");
  membership += strlen(":memory:");
  const char *directory = formatted("/sys/fs/cgroup/memory%.*s/gleaner-test-%d",
                                    (int)strcspn(membership, "\n"), membership, getpid());
  if (mkdir(directory, 0700) != 0) cr_skip_test("no control group can be created");
  write_whole_file(formatted("%s/memory.limit_in_bytes", directory), formatted("%zu", limit_bytes));
  return directory;
}

Test(leaks, fit_in_a_control_group_of_64_mib) {
  const char *group = create_control_group(64 * MIB);
  const char *shapes[] = {"one_site 8", "one_site 3000000",      "many_sites_at_random",
                          "bursts 1",   "queue_with_dummy_node", "structures 100000",
                          "threads 16"};
  const char *failure = NULL;
  for (size_t i = 0; i < COUNT_OF(shapes) && !failure; i++) {
    const char *script = formatted("echo $$ >'%s/cgroup.procs' && LD_PRELOAD='%s' exec '%s' %s",
                                   group, built_library(), built_program("leaking"), shapes[i]);
    if (RUN(ARGS("sh", "-c", script)).status != 0) failure = shapes[i];
  }
  rmdir(group);
  cr_assert(!failure, "'%s' did not fit", failure);
}

/* ---- Interpreters whose calls of free do nothing. ---- */

static void assert_contained_without_free(const char *const *command) {
  const char *path = "PATH=/usr/bin:/bin:/usr/local/bin";
  struct outcome expected = RUN(command, .env = ARGS(path, "PYTHONMALLOC=malloc"));
  assert_status(expected, 0);
  const char *preload =
      formatted("LD_PRELOAD=%s:%s", build_path("test/programs/.libs/no_free.so"), built_library());
  struct outcome outcome =
      RUN(command, .env = ARGS(path, "PYTHONMALLOC=malloc", preload,
                               formatted("GLEANER_OPTIONS=stats=%s", temp_path("stats"))));
  assert_status(outcome, 0);
  cr_assert_str_eq(outcome.out, expected.out);
  cr_assert_str_empty(outcome.err, "%s", outcome.err);
  cr_assert(outcome.peak_bytes < 200 * MIB && get_statistic("reclaimed_bytes") > 300 * MIB,
            "peak %zu MiB, reclaimed %zu MiB", outcome.peak_bytes / MIB,
            get_statistic("reclaimed_bytes") / MIB);
}

Test(without_free, lua) {
  assert_contained_without_free(
      ARGS("lua5.4", "-e",
           "local kept, sum = {}, 0 for i = 1, 2000000 do "
           "local row = {i, ('x'):rep(i % 200) .. i}; kept[i % 1000] = row; sum = sum + #row[2] "
           "end print(sum)"));
}

Test(without_free, python) {
  assert_contained_without_free(
      ARGS("python3", "-c",
           "kept = {}\n"
           "for i in range(1200000):\n"
           "  kept[i % 1000] = [str(i) * (i % 30), {'n': i}]\n"
           "print(sum(len(row[0]) + row[1]['n'] for row in kept.values()))"));
}

Test(without_free, perl) {
  assert_contained_without_free(ARGS(
      "perl", "-e",
      "for $i (1 .. 1500000) { $kept{$i % 1000} = {n => $i, s => [($i) x 5, 'x' x ($i % 300)]} }"
      "$sum += $_->{n} + length $_->{s}[5] for values %kept; print $sum"));
}

Test(without_free, sqlite) {
  assert_contained_without_free(
      ARGS("sqlite3", ":memory:",
           "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000) "
           "SELECT sum(length(upper(replace(printf('%.*c', 100 + i % 200, 'x'), 'x', 'yz')))) "
           "FROM n"));
}

Test(without_free, jq) {
  assert_contained_without_free(
      ARGS("jq", "-n",
           "reduce range(400000) as $i (0; . + ({id: $i, tags: [$i, \"t\\($i)\"]} | tojson | "
           "fromjson | .tags | length))"));
}

/* ---- What the process reports. The scenarios are in test/programs/site_states.c. ---- */

static struct outcome run_scenario(const char *scenario, size_t argument) {
  struct outcome outcome =
      RUN(ARGS(built_program("site_states"), scenario, formatted("%zu", argument)));
  assert_status(outcome, 0);
  return outcome;
}

static const char *const uses[] = {"freed", "reallocated", "changed"};

Test(sites, none_is_confirmed_below_the_allowance) { run_scenario("below_allowance", 0); }
Test(sites, the_api_names_a_retained_site) { run_scenario("growing_handles", 0); }
Test(sites, the_api_suits_other_headers) { run_scenario("sites_of_other_sizes", 0); }
Test(sites, gleaner_collect_needs_no_confirmation) { run_scenario("explicit_collection", 0); }

Test(sites, a_use_before_confirmation_is_a_silent_veto) {
  for (size_t i = 0; i < COUNT_OF(uses); i++) {
    struct outcome outcome = run_scenario("use_before_confirmation", i);
    assert_contains(outcome.out, formatted("the program %s one of its unreachable", uses[i]));
    cr_assert_str_empty(outcome.err, "%s", outcome.err);
  }
}

Test(sites, a_use_after_confirmation_vetoes_that_site_only) {
  for (size_t i = 0; i < COUNT_OF(uses); i++) {
    const char *err = run_scenario("use_after_confirmation", i).err;
    assert_contains(err, formatted("no longer reclaiming from one site: the program %s", uses[i]));
    cr_assert_str_eq(strchr(err, '\n'), "\n", "%s", err);
  }
}

Test(sites, the_statistics_say_why_a_site_is_retained) {
  assert_status(run_with_stats(ARGS(built_program("hiding"), "large_from_threads", "0"), ""), 0);
  cr_assert_gt(get_statistic("retained_bytes"), 80 * MIB);
  json_t *sites = json_object_get(json_load_file(temp_path("stats"), 0, NULL), "retained_sites");
  json_t *site = json_array_get(sites, 0);
  cr_assert_gt(json_integer_value(json_object_get(site, "bytes")), (json_int_t)(60 * MIB));
  assert_contains(json_string_value(json_object_get(site, "why_retained")), "encoded pointers");
  assert_contains(json_string_value(json_array_get(json_object_get(site, "stack"), 0)),
                  "hiding+0x");
}

Test(sites, verbose_logs_one_line_for_each_collection) {
  struct outcome outcome =
      run_with_stats(ARGS(built_program("leaking"), "one_site", "5000"), "verbose=yes");
  size_t line_count = 0;
  for (const char *at = outcome.err; (at = strchr(at, '\n')); at++) line_count++;
  cr_assert_eq(line_count, get_statistic("collections"));
  assert_contains(outcome.err, "census; retaining");
  assert_contains(outcome.err, ": it is a confirmed leak");
}
