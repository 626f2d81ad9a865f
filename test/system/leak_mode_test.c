/* What leak mode finds inside a process. The cases are in test/programs/leak_*.c. */
#include <jansson.h>
#include <signal.h>
#include <sysexits.h>

#include "support/command.h"

struct answer {
  const char *name;
  long bytes;
  long blocks;
  int status; /* If it is not 0 or 23. */
};

static const char *report_path(void) { return temp_path("report.json"); }
static long in_report(const char *key) { return (long)json_file_number(report_path(), key); }

static struct outcome check(const char *program, const char *name) {
  return RUN(ARGS(built_command(), "leaks", "--format=json", "--output", report_path(), "--",
                  built_program(program), name),
             .directory = build_path("test/programs/.libs"));
}

static void assert_answer(const char *program, struct answer answer) {
  struct outcome outcome = check(program, answer.name);
  int status = answer.status ? answer.status : answer.blocks ? 23 : 0;
  cr_assert_eq(outcome.status, status, "%s %s: status %d\n%s", program, answer.name, outcome.status,
               outcome.err);
  cr_assert(in_report("lost_bytes") == answer.bytes && in_report("lost_blocks") == answer.blocks,
            "%s %s: %ld bytes in %ld blocks", program, answer.name, in_report("lost_bytes"),
            in_report("lost_blocks"));
  cr_assert_gt(in_report("processes_checked"), 0);
}

/* The same, with and without optimisation, and however the library got there. */
#define MEMORY_CASE(name, bytes, blocks)                                                           \
  Test(leak_memory, name) {                                                                        \
    assert_answer("leak_memory_plain", (struct answer){#name, bytes, blocks, 0});                  \
    assert_answer("leak_memory_linked", (struct answer){#name, bytes, blocks, 0});                 \
    assert_answer("leak_memory_archived", (struct answer){#name, bytes, blocks, 0});               \
    assert_answer("leak_memory", (struct answer){#name, bytes, blocks, 0});                        \
  }

MEMORY_CASE(every_allocator, 11111111, 8)
MEMORY_CASE(tree, 1023 * 16, 1023)
MEMORY_CASE(ring, 5 * 32, 5)
MEMORY_CASE(shared_by_two_heads, 1024, 3)
MEMORY_CASE(long_list, 500000 * 8, 500000)
MEMORY_CASE(many_apart, 500000 * 8, 500000)
MEMORY_CASE(pointer_in_reused_block, 80, 8)
MEMORY_CASE(pointer_cut_off_by_realloc, 10, 1)
MEMORY_CASE(pointers_into_padding, 303000, 2)
MEMORY_CASE(dangling_global, 48, 1)
MEMORY_CASE(dangling_after_realloc_and_large_free, 300048, 2)
MEMORY_CASE(frames_of_malloc_then_exit, 300120, 4)
MEMORY_CASE(dead_frame_then_return, 10, 1)
MEMORY_CASE(dead_frame_then_exit, 10, 1)
MEMORY_CASE(live_frame_at_exit, 0, 0)
MEMORY_CASE(finished_thread, 1111, 4)
MEMORY_CASE(result_not_yet_joined, 0, 0)
MEMORY_CASE(result_of_detached_thread, 10, 1)
MEMORY_CASE(finished_c11_thread, 11, 2)
MEMORY_CASE(timer_threads_of_libc, 0, 0)
MEMORY_CASE(running_threads, 10, 1)
MEMORY_CASE(coroutine_carved_from_stack, 0, 0)
MEMORY_CASE(signal_stack_carved_from_stack, 0, 0)
MEMORY_CASE(held_outside_variables, 0, 0)
MEMORY_CASE(blocks_of_libc, 0, 0)
MEMORY_CASE(ignored, 10, 1)
MEMORY_CASE(checked_on_the_way, 10, 1)

#define PROCESS_CASE(name, bytes, blocks, status)                                                  \
  Test(leak_processes, name) {                                                                     \
    assert_answer("leak_processes", (struct answer){#name, bytes, blocks, status});                \
  }

PROCESS_CASE(by_return, 10, 1, 0)
PROCESS_CASE(by_exit_at_once, 10, 1, 0)
PROCESS_CASE(by_quick_exit, 10, 1, 0)
PROCESS_CASE(in_destructor, 10, 1, 0)
PROCESS_CASE(by_last_thread, 10, 1, 0)
PROCESS_CASE(in_last_thread, 10, 1, 0)
PROCESS_CASE(by_exit_within_libc, 10, 1, 0)
PROCESS_CASE(by_argp, 0, 0, EX_USAGE)
PROCESS_CASE(by_system_call, 10, 1, 0)
PROCESS_CASE(beside_a_reading_thread, 10, 1, 0)
PROCESS_CASE(as_another_user, 10, 1, 0)
PROCESS_CASE(lost_only_by_a_child, 10, 1, 0)
PROCESS_CASE(after_exit_in_vfork_child, 10, 1, 0)
PROCESS_CASE(fork_until_sigterm, 10, 1, 128 + SIGTERM)
PROCESS_CASE(with_failure, 10, 1, 3)
PROCESS_CASE(having_closed_and_moved, 10, 1, 0)
PROCESS_CASE(out_of_descriptors, 10, 1, 0)
PROCESS_CASE(out_of_descriptors_for_good, 10, 1, 0)
PROCESS_CASE(by_sigterm, 10, 1, 128 + SIGTERM)
PROCESS_CASE(by_sigterm_in_pause, 10, 1, 0)
PROCESS_CASE(by_threads_at_once, 10, 1, 0)
PROCESS_CASE(by_sigint_after_restoring_default, 10, 1, 128 + SIGINT)
PROCESS_CASE(by_one_shot_handler, 10, 1, 128 + SIGTERM)
PROCESS_CASE(inherited_and_own, 310, 4, 0)
PROCESS_CASE(fork_beside_thread, 10, 1, 0)
PROCESS_CASE(as_daemon, 10, 1, 0)
PROCESS_CASE(every_launch_with_empty_environment, 70, 7, 0)

Test(leak_processes, a_signal_inside_malloc) {
  for (int i = 0; i < 4; i++) {
    assert_answer("leak_processes", (struct answer){"allocate_until_sigterm", 10, 1, 143});
    assert_answer("leak_processes", (struct answer){"allocate_until_handler_exits", 10, 1, 0});
  }
}

static json_t *leaks(void) {
  return json_object_get(json_load_file(report_path(), 0, NULL), "leaks");
}

static const char *frame_member(json_t *leak, size_t frame, const char *key) {
  json_t *member = json_object_get(json_array_get(json_object_get(leak, "stack"), frame), key);
  return json_is_string(member) ? json_string_value(member) : "";
}

static bool passes_through(json_t *leak, const char *function) {
  for (size_t i = 0; i < json_array_size(json_object_get(leak, "stack")); i++)
    if (strcmp(frame_member(leak, i, "function"), function) == 0) return true;
  return false;
}

Test(leak_memory, a_structure_is_one_entry) {
  assert_status(check("leak_memory", "tree"), 23);
  cr_assert_eq(json_array_size(leaks()), 1);
  cr_assert_eq(in_report("direct_blocks"), 1);
  cr_assert(json_is_false(json_object_get(json_array_get(leaks(), 0), "cycle")));
  assert_status(check("leak_memory", "ring"), 23);
  cr_assert_eq(json_array_size(leaks()), 1);
  json_t *ring = json_array_get(leaks(), 0);
  cr_assert(json_is_true(json_object_get(ring, "cycle")));
  cr_assert_str_eq(frame_member(ring, 0, "function"), "obtain");
  cr_assert(passes_through(ring, "main"));
  cr_assert_not(passes_through(ring, "watched_main"));
}

Test(leak_memory, interior_pointers_make_a_block_possibly_lost_unless_customary) {
  assert_status(check("leak_memory", "interior_pointers"), 0);
  cr_assert_eq(in_report("possibly_lost_bytes"), 120);
  cr_assert_eq(in_report("still_reachable_bytes"), 1008 + 176);
}

Test(leak_processes, stacks_through_plugins_that_took_each_others_place) {
  assert_status(check("leak_processes", "in_plugins_since_unloaded"), 23);
  cr_assert_eq(json_array_size(leaks()), 2);
  for (size_t i = 0; i < 2; i++) {
    json_t *leak = json_array_get(leaks(), i);
    cr_assert_eq(json_integer_value(json_object_get(leak, "blocks")), 15);
    assert_contains(frame_member(leak, 0, "module"), i ? "plugin_small" : "plugin_large");
    cr_assert_str_eq(frame_member(leak, 0, "function"), "lose_in_plugin");
    cr_assert(passes_through(leak, "main"));
  }
}

Test(leak_processes, a_program_with_its_own_malloc_is_never_green) {
  assert_status(check("leak_own_malloc", NULL), 125);
  assert_contains(read_whole_file(report_path()), "its own malloc");
}

Test(leak_processes, a_sanitizer_build_runs_alone_and_is_never_green) {
  struct outcome outcome =
      RUN(ARGS(built_command(), "leaks", "--", "env", built_program("leak_sanitized")));
  assert_status(outcome, 125);
  cr_assert_str_eq(outcome.out, "alone\n");
  assert_contains(outcome.err, "sanitizer");
}

Test(leak_processes, a_sandbox_is_respected_and_is_never_green) {
  assert_status(check("leak_processes", "forbidden_to_open"), 125);
  cr_assert_eq(in_report("command_status"), 0);
}

static struct outcome check_alone(const char *name) {
  return RUN(ARGS(built_program("leak_processes"), name), .gleaner = "mode=leaks");
}

Test(leaks_alone, reports_after_the_programs_output_and_exits_23) {
  struct outcome outcome = check_alone("by_return");
  assert_status(outcome, 23);
  cr_assert_str_eq(outcome.out, "unflushed");
  assert_contains(outcome.err, "lose_and_litter");
}

Test(leaks_alone, every_ending_reports) {
  static const struct answer endings[] = {
      {"by_exit_at_once", .status = 23},         {"by_quick_exit", .status = 23},
      {"having_closed_and_moved", .status = 23}, {"with_failure", .status = 3},
      {"beside_a_reading_thread", .status = 23}, {"out_of_descriptors", .status = 23},
      {"by_threads_at_once", .status = 23},      {"by_sigterm", .status = 128 + SIGTERM}};
  for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
    struct outcome outcome = check_alone(endings[i].name);
    assert_status(outcome, endings[i].status);
    assert_contains(outcome.err, "obtain");
  }
}

Test(leaks_alone, an_inherited_leak_is_the_parents_to_report) {
  struct outcome outcome = check_alone("inherited_only");
  assert_status(outcome, 23);
  cr_assert_null(strstr(strstr(outcome.err, "gleaner:") + 1, "gleaner:"), "%s", outcome.err);
}

Test(leaks_alone, a_check_that_cannot_run_fails) {
  struct outcome outcome = check_alone("forbidden_to_open");
  assert_status(outcome, 125);
  assert_contains(outcome.err, "was not checked");
  assert_status(RUN(ARGS(built_program("leak_own_malloc")), .gleaner = "mode=leaks"), 125);
}

Test(leaks_alone, the_report_goes_where_log_says) {
  struct outcome outcome = RUN(ARGS(built_program("leak_processes"), "by_return"),
                               .gleaner = formatted("mode=leaks:log=%s", temp_path("log")));
  assert_status(outcome, 23);
  cr_assert_str_empty(outcome.err);
  assert_contains(read_whole_file(temp_path("log")), "lose_and_litter");
}

Test(leaks_alone, a_linked_program_needs_only_the_option) {
  static const char *const programs[] = {"leak_memory_linked", "leak_memory_archived"};
  for (size_t i = 0; i < 2; i++) {
    struct outcome outcome =
        RUN(ARGS(built_program(programs[i]), "ring"), .env = ARGS("GLEANER_OPTIONS=mode=leaks"));
    assert_status(outcome, 23);
    assert_contains(outcome.err, "160 bytes");
  }
}

Test(leaks_alone, a_program_can_ask_for_a_check_in_collect_mode) {
  const char *const *command = ARGS(built_program("leak_memory"), "checked_on_the_way");
  assert_status(RUN(command, .gleaner = ""), 0);
  assert_status(RUN(command, .gleaner = "free=safe:pause=short"), 0);
  struct outcome outcome = RUN(command, .gleaner = "stacks=yes");
  assert_status(outcome, 0);
  assert_contains(outcome.err, "lose_and_litter");
}

Test(leaks_alone, a_clean_program_is_silent) {
  struct outcome outcome =
      RUN(ARGS(built_program("leak_memory"), "held_outside_variables"), .gleaner = "mode=leaks");
  assert_status(outcome, 0);
  cr_assert_str_empty(outcome.err);
}

Test(leaks_alone, prints_offsets_if_the_command_fails) {
  assert_status(RUN(ARGS("mkdir", temp_path("lib"), temp_path("bin"))), 0);
  assert_status(RUN(ARGS("cp", "-L", built_library(), temp_path("lib/libgleaner.so"))), 0);
  assert_status(RUN(ARGS("cp", "/bin/false", temp_path("bin/gleaner"))), 0);
  struct outcome outcome =
      RUN(ARGS(built_program("leak_processes"), "by_return"),
          .env = ARGS(formatted("LD_PRELOAD=%s", temp_path("lib/libgleaner.so")),
                      "GLEANER_OPTIONS=mode=leaks"));
  assert_status(outcome, 23);
  assert_contains(outcome.err, "10 bytes in 1 blocks directly lost");
  assert_contains(outcome.err, "leak_processes+0x");
}

Test(leaks_alone, other_modes_leave_signals_and_status_alone) {
  /* Signals 1 to 32. Inquiries take the next, which libc hides from programs. */
  const char *const *caught = ARGS("sed", "-n", "s/^SigCgt:.\\{9\\}//p", "/proc/self/status");
  cr_assert_str_eq(RUN(caught, .gleaner = "").out, RUN(caught).out);
  assert_status(RUN(ARGS(built_program("leak_processes"), "by_return"), .gleaner = ""), 0);
}
