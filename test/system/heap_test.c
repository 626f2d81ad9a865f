/* `gleaner heap` on whole programs. */
#include <jansson.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>

#include "system/leaks_command.h"

#define HOARD built_program("hoard")
#define PLUGIN formatted("PLUGIN=%s", build_path("test/programs/.libs/hoard_plugin.so"))
#define HEAP(...)                                                                                  \
  RUN(ARGS(built_command(), "heap", __VA_ARGS__), .directory = temp_directory(),                   \
      .env = ARGS(PLUGIN))
#define HEAP_JSON(...) parsed(HEAP("--format=json", "--output=-", __VA_ARGS__))

static json_t *parsed(struct outcome outcome) {
  assert_status(outcome, 0);
  json_t *report = json_loads(outcome.out, 0, NULL);
  cr_assert_not_null(report);
  return report;
}

static long number(const json_t *object, const char *key) {
  cr_assert(json_is_integer(json_object_get(object, key)), "no number '%s'", key);
  return (long)json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key) {
  cr_assert(json_is_string(json_object_get(object, key)), "no string '%s'", key);
  return json_string_value(json_object_get(object, key));
}

static size_t length(const json_t *object, const char *key) {
  return json_array_size(json_object_get(object, key));
}

static const json_t *item(const json_t *object, const char *key, size_t index) {
  cr_assert_lt(index, length(object, key), "'%s' is too short", key);
  return json_array_get(json_object_get(object, key), index);
}

static const char *root_of_block(const json_t *report, long bytes) {
  for (size_t i = 0; i < length(report, "retainers"); i++)
    if (number(item(report, "retainers", i), "bytes") == bytes)
      return text(item(report, "retainers", i), "root");
  return "none";
}

static void assert_entries_add_up(const json_t *report) {
  long bytes = 0;
  for (size_t i = 0; i < length(report, "retainers"); i++)
    bytes += number(item(report, "retainers", i), "bytes");
  cr_assert_eq(bytes, number(report, "reachable_bytes"));
}

/* Builds the program from its source as the sed script `edit` leaves it. */
static const char *rebuilt(const char *edit, const char *flags) {
  const char *script = "sed \"$1\" \"$0\" >hoard.c && "
                       "cc $2 -D_GNU_SOURCE -fno-builtin -pthread -o hoard hoard.c";
  assert_status(RUN(ARGS("sh", "-c", script, source_path("test/programs/hoard.c"), edit, flags),
                    .directory = temp_directory()),
                0);
  return "./hoard";
}

Test(retainers, a_table_is_shown_with_its_root_its_path_and_what_its_entries_hold) {
  struct outcome outcome = HEAP(rebuilt("", "-g"), "sessions", "100", "lose");
  assert_says(outcome, 0,
              "global session_table -> 3,000 blocks from add_session (hoard.c:41), 29 MiB\n"
              "  through 1 block from sessions (hoard.c:47), leading to 29 MiB\n"
              "  holding 3,000 blocks from new_buffer (hoard.c:38), 29 MiB\n");
  assert_contains(outcome.err, "29 MiB  global session_table, 6,001 blocks\n");
  assert_contains(outcome.err, "29 MiB in 6,001 blocks reachable; 1.6 KiB unreachable");
}

Test(retainers, amounts_are_exact) {
  json_t *report = HEAP_JSON(HOARD, "sessions", "100", "lose");
  const json_t *entry = item(report, "retainers", 0);
  cr_assert_eq(number(entry, "bytes"), 3000 * 10016);
  cr_assert_eq(number(entry, "direct_blocks"), 3000);
  cr_assert_eq(number(item(entry, "path", 0), "bytes"), 3000 * 10016 + 4096);
  cr_assert_eq(number(item(report, "roots", 0), "retained_bytes"), 3000 * 10016 + 4096);
  cr_assert_eq(number(report, "unreachable_bytes"), 1600);
  assert_entries_add_up(report);
}

Test(retainers, long_deep_and_wide_structures_are_one_entry_each) {
  static const char *const shapes[][2] = {{"chain", "global chain_head"},
                                          {"tree", "global tree_top"},
                                          {"flat", "global flat_table"},
                                          {"mesh", "global mesh_start"}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const json_t *entry = item(HEAP_JSON(HOARD, "400000", shapes[i][0]), "retainers", 0);
    cr_assert_str_eq(text(entry, "root"), shapes[i][1]);
    cr_assert_eq(number(entry, "blocks"), 400000, "%s", shapes[i][0]);
  }
}

Test(retainers, what_two_roots_reach_is_listed_once_and_retained_by_neither) {
  json_t *report = HEAP_JSON(HOARD, "both_ends");
  const json_t *entry = item(report, "retainers", 0);
  cr_assert_eq(number(entry, "shared_blocks"), 3000);
  cr_assert_str_eq(text(entry, "root"), "global left_end");
  cr_assert_str_eq(text(entry, "shared_with"), "global right_end");
  cr_assert_eq(number(item(report, "roots", 0), "retained_bytes"), 0);
  cr_assert_eq(number(report, "reachable_blocks"), 3000);
}

Test(retainers, shared_blocks_go_to_the_root_that_is_nearest_to_them) {
  const json_t *entry = item(HEAP_JSON(HOARD, "chain", "index_chain"), "retainers", 0);
  cr_assert_str_eq(text(entry, "root"), "global flat_table");
  cr_assert_str_eq(text(entry, "shared_with"), "global chain_head");
}

Test(retainers, a_passing_pointer_on_a_stack_takes_nothing_from_a_global) {
  json_t *report = HEAP_JSON(HOARD, "chain", "exit_within_chain");
  cr_assert_eq(number(item(report, "roots", 0), "retained_blocks"), 3000);
}

Test(retainers, each_process_has_its_own) {
  struct outcome outcome =
      HEAP("--only=hoard", "sh", "-c", "\"$0\" chain; \"$0\" 5 chain; exit 3", HOARD);
  assert_says(outcome, 3, "global chain_head -> 3,000 blocks");
  assert_contains(outcome.err, "global chain_head -> 5 blocks");
  assert_contains(outcome.err, "hoard 5 chain\n");
  assert_contains(outcome.err, "in 3,005 blocks reachable; 2 processes checked");
  assert_says(HEAP("--only=nothing", HOARD), 125, "no process was checked");
}

Test(roots, variables_are_named) {
  json_t *report = HEAP_JSON(HOARD, "variables", "thread", "plugin");
  cr_assert_str_eq(root_of_block(report, 4096L * 8), "global slots");
  cr_assert_str_eq(root_of_block(report, 101), "global inner");
  cr_assert_str_eq(root_of_block(report, 102), "global after_slots");
  cr_assert_str_eq(root_of_block(report, 103), "global packed");
  cr_assert_str_eq(root_of_block(report, 104), "thread-local first_local");
  cr_assert_str_eq(root_of_block(report, 105), "thread-local per_thread");
  cr_assert_str_eq(root_of_block(report, 301), "thread-local per_thread");
  cr_assert_str_eq(root_of_block(report, 401), "global plugin_cache in hoard_plugin.so");
  cr_assert_str_eq(root_of_block(report, 402), "thread-local plugin_local in hoard_plugin.so");
}

Test(roots, other_kinds_are_told_apart) {
  json_t *report = HEAP_JSON(HOARD, "elsewhere", "thread", "keep", "guarded", "exit_with_local");
  cr_assert_str_eq(root_of_block(report, 205), "blocks kept through gleaner.h");
  cr_assert_str_eq(root_of_block(report, 206), "global after_slots");
  cr_assert_str_eq(root_of_block(report, 201), "mapping /memfd:arena (deleted)");
  cr_assert_str_eq(root_of_block(report, 202), "the kernel");
  cr_assert_str_eq(root_of_block(report, 203), "thread-specific data of the main thread");
  assert_contains(root_of_block(report, 204), "anonymous mapping at 0x");
  assert_contains(root_of_block(report, 302), "stack of thread ");
  cr_assert_str_eq(root_of_block(report, 303), "stack of the main thread");
}

Test(roots, unreachable_is_what_a_leak_check_calls_lost) {
  const char *steps[] = {"variables", "elsewhere", "thread", "plugin", "lose"};
  json_t *report = HEAP_JSON(HOARD, steps[0], steps[1], steps[2], steps[3], steps[4]);
  assert_status(RUN(LEAKS_ARGS("--output=leaks.json", HOARD, steps[0], steps[1], steps[2], steps[3],
                               steps[4]),
                    .directory = temp_directory(), .env = ARGS(PLUGIN)),
                23);
  cr_assert_eq(number(report, "unreachable_bytes"),
               (long)json_file_number(temp_path("leaks.json"), "lost_bytes"));
}

Test(roots, do_not_need_debug_information_or_a_relocatable_program) {
  json_t *report = HEAP_JSON(rebuilt("", "-no-pie"), "variables");
  cr_assert_str_eq(root_of_block(report, 102), "global after_slots");
  cr_assert_str_eq(root_of_block(report, 105), "thread-local per_thread");
  assert_says(HEAP(rebuilt("", "-s"), "chain"), 0,
              "global without a symbol in hoard -> 3,000 blocks from hoard+0x");
}

static const char *pid_option(const char *options, const char *const *arguments) {
  struct child child = START(arguments, .gleaner = options);
  await_output(child, "ready");
  return formatted("--pid=%d", child.pid);
}

static void stop(const char *option) {
  kill((pid_t)strtol(option + strlen("--pid="), NULL, 10), SIGKILL);
}

Test(running, without_stacks_blocks_go_by_size_and_the_process_runs_on) {
  const char *pid = pid_option("", ARGS(HOARD, "sessions", "wait_for_signal"));
  struct outcome first = HEAP(pid, "--format=text", "--output=-", "--output=first.json");
  struct outcome second = HEAP(pid, "--baseline=first.json", "--fail-on-growth");
  struct outcome folded = HEAP(pid, "--format=folded"), sarif = HEAP(pid, "--format=sarif");
  stop(pid);
  assert_status(first, 0);
  assert_contains(first.out, "global session_table -> 3,000 blocks of up to 31 bytes, 29 MiB\n");
  assert_contains(first.out, "holding 3,000 blocks of up to 10,239 bytes, 29 MiB\n");
  assert_status(second, 0);
  assert_contains(second.out, "nothing has grown");
  assert_contains(folded.out, "[global session_table];up to 10,239 bytes 30717000\n");
  assert_contains(sarif.out, "in 3,000 blocks of up to 31 bytes");
}

Test(running, stacks_name_the_allocating_function) {
  const char *pid = pid_option("stacks=yes", ARGS(HOARD, "sessions", "wait_for_signal"));
  struct outcome outcome = HEAP(pid);
  stop(pid);
  assert_contains(outcome.out, "global session_table -> 3,000 blocks from add_session");
}

Test(running, freed_blocks_that_are_held_are_no_part_of_the_graph) {
  const char *pid =
      pid_option("free=safe", ARGS(HOARD, "chain", "tree", "free_chain", "wait_for_signal"));
  struct outcome outcome = HEAP(pid, "--format=json");
  stop(pid);
  assert_contains(outcome.out, "global tree_top");
  cr_assert_null(strstr(outcome.out, "chain_head"));
  cr_assert_lt(number(parsed(outcome), "unreachable_blocks"), 10);
}

Test(running, a_collection_leaves_no_pointers_in_gleaners_own_variables) {
  const char *pid = pid_option("every=4M", ARGS(HOARD, "600000", "mesh", "wait_for_signal"));
  struct outcome outcome = HEAP(pid, "--top=all");
  stop(pid);
  assert_contains(outcome.out, "global mesh_start -> 600,000 blocks");
  cr_assert_null(strstr(outcome.out, "libgleaner"), "%s", outcome.out);
}

Test(running, a_list_of_many_sizes_stays_a_short_report) {
  const char *pid = pid_option("", ARGS(HOARD, "300000", "mixed", "wait_for_signal"));
  struct outcome outcome = HEAP(pid, "--format=json");
  stop(pid);
  json_t *report = parsed(outcome);
  cr_assert_eq(number(item(report, "roots", 0), "retained_blocks"), 300000);
  cr_assert_lt(length(report, "retainers"), 100);
  assert_entries_add_up(report);
}

Test(growth, only_what_has_grown_is_shown) {
  assert_status(HEAP("--output=before.json", HOARD, "chain", "tree", "1000", "sessions"), 0);
  struct outcome outcome = HEAP("--baseline=before.json", HOARD, "chain", "sessions");
  assert_says(outcome, 0, "global session_table -> 2,000 more blocks from add_session");
  assert_contains(outcome.err, ", +19 MiB (now 3,000 blocks, 29 MiB)\n");
  cr_assert_null(strstr(outcome.err, "chain_head"));
  json_t *report = HEAP_JSON("--baseline=before.json", HOARD, "chain", "sessions");
  cr_assert_eq(length(report, "growth"), 1);
  cr_assert_eq(number(item(report, "growth", 0), "bytes"), 2000 * 10016);
  assert_entries_add_up(report);
  assert_status(HEAP("--baseline=before.json", "--fail-on-growth", HOARD, "3001", "chain"), 23);
  assert_status(HEAP("--baseline=before.json", "--fail-on-growth", HOARD, "chain"), 0);
}

Test(growth, passing_to_another_root_is_none) {
  assert_status(HEAP("--output=before.json", HOARD, "chain"), 0);
  assert_says(HEAP("--baseline=before.json", HOARD, "chain", "move_chain"), 0, "nothing has grown");
}

Test(growth, the_sample_of_version_1_still_opens_after_lines_have_moved) {
  const char *baseline = formatted("--baseline=%s", source_path("test/samples/heap-v1.json"));
  const char *program = rebuilt("1i\\\n\n", "-g");
  assert_says(HEAP(baseline, program, "30", "sessions", "both_ends"), 0, "nothing has grown");
  assert_says(HEAP(baseline, program, "31", "sessions"), 0, "-> 1 more block from add_session");
}

Test(growth, a_faulty_baseline_is_refused_with_its_cause) {
  const char *leaks = formatted("--baseline=%s", source_path("test/samples/leaks-v1.json"));
  assert_says(HEAP(leaks, HOARD), 125, "not a report of 'gleaner heap --format=json'");
  write_whole_file(
      temp_path("bad.json"),
      "\xef\xbb\xbf{\"version\": 1,\r\n\"retainers\": [{\"root\": \"\", \"holds\": [{}]}]}");
  assert_says(HEAP("--baseline=bad.json", HOARD), 125,
              "retainers[0]: holds[0]: 'bytes' is not a whole number");
  assert_says(HEAP("--fail-on-growth", HOARD), 125, "needs '--baseline'");
}

Test(formats, each_names_the_root) {
  assert_status(HEAP("--output=a.json", "--output=a.sarif", "--output=a.xml", "--output=a.folded",
                     "--output=a.html", HOARD, "chain"),
                0);
  cr_assert_eq(length(item(json_load_file(temp_path("a.sarif"), 0, NULL), "runs", 0), "results"),
               1);
  assert_contains(read_whole_file(temp_path("a.sarif")), "global chain_head -> 3,000 blocks");
  assert_contains(read_whole_file(temp_path("a.xml")), "retained by global chain_head in new_node");
  assert_contains(read_whole_file(temp_path("a.xml")), "failures=\"0\"");
  assert_contains(read_whole_file(temp_path("a.folded")), "[global chain_head];main;");
  assert_contains(read_whole_file(temp_path("a.folded")), ";new_node 48000\n");
  assert_contains(read_whole_file(temp_path("a.html")), "\"root\":\"global chain_head\"");
  assert_status(HEAP("--baseline=a.json", "--fail-on-growth", "--output=b.xml", HOARD, "tree"), 23);
  assert_contains(read_whole_file(temp_path("b.xml")), "failures=\"1\"");
}

Test(formats, top_limits_the_list_and_accounts_for_the_rest) {
  struct outcome outcome = HEAP("--top=1", HOARD, "chain", "10", "tree");
  assert_says(outcome, 0, "and 160 bytes in 1 smaller entry");
  cr_assert_null(strstr(outcome.err, "tree_top ->"));
  assert_says(HEAP("--top=0", HOARD), 125, "expected a count or all");
}

Test(progress, is_shown_only_on_a_terminal) {
  const char *line = formatted("'%s' heap '%s' 600000 chain", built_command(), HOARD);
  struct outcome outcome = RUN(ARGS("env", "TERM=xterm", "script", "-qec", line, "/dev/null"));
  assert_contains(outcome.out, "\r\033[Kgleaner: reading 600,000 blocks: 43%");
  cr_assert_null(strchr(RUN(ARGS("env", "TERM=xterm", "sh", "-c", line)).err, '\r'));
}

/* Runs the lines of the manual that begin with "$ ". Those that follow them have to appear, in
 * order, except where they hold a process id or stand for more. */
Test(manual, the_walk_through_goes_as_it_says) {
  char *page = read_whole_file(source_path("doc/heap.md"));
  const char *script = "exec 2>&1; cp \"$0\" .\n";
  const char *expected[200];
  size_t count = 0;
  bool is_session = false;
  for (const char *line; (line = strsep(&page, "\n"));) {
    if (!strncmp(line, "```", 3))
      is_session = !strcmp(line, "```console");
    else if (is_session && *line == '$')
      script = formatted("%s%s\n", script, line + 2);
    else if (is_session && !strstr(line, "...") && !strstr(line, "in process"))
      expected[count++] = formatted("%s\n", line);
  }
  cr_assert_gt(count, 10);
  const char *path = formatted("PATH=%s:%s", dirname(strdup(built_command())), getenv("PATH"));
  struct outcome outcome = RUN(ARGS("sh", "-c", script, source_path("doc/sessiond.c")),
                               .directory = temp_directory(), .env = ARGS(path));
  assert_status(outcome, 0);
  const char *rest = outcome.out;
  for (size_t i = 0; i < count; i++) {
    rest = strstr(rest, expected[i]);
    cr_assert_not_null(rest, "'%s' is not where it should be in: %.4000s", expected[i],
                       outcome.out);
  }
  assert_contains(read_whole_file(temp_path("heap.html")), "global session_table");
}
