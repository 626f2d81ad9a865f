/* What the audit finds inside a process. The cases are in test/programs/audit_cases.c. */
#include <jansson.h>
#include <signal.h>

#include "support/command.h"

/* Each case hides 100 blocks. A stale pointer may keep a few from being judged dead. */
enum { HIDDEN = 100, STALE = 10, SIZE = 1000, SMALL_SIZE = 40, EXIT_SKIPPED = 77 };

static const char *report_path(void) { return temp_path("report.json"); }
static long in_report(const char *key) { return (long)json_file_number(report_path(), key); }

static struct outcome audit(const char *name) {
  return RUN(ARGS(built_command(), "audit", "--format=json", "--output", report_path(), "--",
                  built_program("audit_cases"), name));
}

static json_t *load_list(const char *list) {
  json_t *entries = json_object_get(json_load_file(report_path(), 0, NULL), list);
  cr_assert(json_is_array(entries), "the report has no list '%s'", list);
  return entries;
}

/* Asserts that all entries of `list` have `kind` and `function`, and returns their blocks. */
static long count_blocks(const char *list, const char *kind, const char *function, long size) {
  json_t *entries = load_list(list);
  long blocks = 0;
  for (size_t i = 0; i < json_array_size(entries); i++) {
    json_t *entry = json_array_get(entries, i);
    assert_contains(json_string_value(json_object_get(entry, "kind")), kind);
    assert_contains(json_dumps(json_object_get(entry, "stack"), 0), function);
    long count = json_integer_value(json_object_get(entry, "blocks"));
    cr_assert_eq(json_integer_value(json_object_get(entry, "bytes")), count * size);
    blocks += count;
  }
  return blocks;
}

static void assert_entry(const char *list, const char *kind, long rounds) {
  long blocks = count_blocks(list, kind, "hide_blocks", SIZE);
  cr_assert(blocks >= rounds * (HIDDEN - STALE) && blocks <= rounds * HIDDEN, "%ld blocks", blocks);
}

Test(audit_mode, hidden_blocks_that_are_freed) {
  assert_status(audit("freed"), 23);
  assert_entry("findings", "freed", 1);
}

Test(audit_mode, hidden_blocks_that_are_reallocated) {
  assert_status(audit("reallocated"), 23);
  assert_entry("findings", "reallocated", 1);
}

Test(audit_mode, a_change_after_the_last_allocation) {
  assert_status(audit("changed_at_the_end"), 23);
  assert_entry("findings", "changed", 1);
}

Test(audit_mode, a_block_counts_once_however_often_it_changes) {
  assert_status(audit("changed_often"), 23);
  assert_entry("findings", "changed", 1);
}

Test(audit_mode, being_reached_again_is_only_a_hint) {
  assert_status(audit("reached_again"), 0);
  assert_entry("hints", "reached", 1);
}

Test(audit_mode, reached_again_then_freed_or_reallocated) {
  assert_status(audit("reached_again_then_freed"), 23);
  assert_entry("findings", "freed", 1);
  assert_status(audit("reached_again_then_reallocated"), 23);
  assert_entry("findings", "reallocated", 1);
}

static struct outcome assert_reads_are_found(const char *name) {
  struct outcome outcome = audit(name);
  assert_status(outcome, 23);
  assert_entry("findings", "read", 1);
  return outcome;
}

Test(audit_mode, read_after_the_last_allocation) { assert_reads_are_found("read_at_the_end"); }
Test(audit_mode, repeated_reads_count_once) { assert_reads_are_found("read_often"); }
Test(audit_mode, read_by_another_thread) { assert_reads_are_found("read_by_other_thread"); }
Test(audit_mode, read_in_a_forked_child) { assert_reads_are_found("read_in_child"); }
Test(audit_mode, read_in_the_parent_after_fork) { assert_reads_are_found("read_after_fork"); }
Test(audit_mode, read_after_setuid) { assert_reads_are_found("read_after_setuid"); }
Test(audit_mode, reads_raise_no_signal) { assert_reads_are_found("read_with_own_fault_handler"); }

Test(audit_mode, read_by_a_system_call) {
  cr_assert_eq(strspn(assert_reads_are_found("read_by_system_call").out, "x"), HIDDEN);
}

Test(audit_mode, write_by_a_system_call_is_preserved) {
  assert_status(audit("changed_by_system_call"), 23);
  assert_entry("findings", "changed", 1);
}

Test(audit_mode, reads_are_reported_before_sigkill) {
  assert_status(audit("read_then_killed"), 128 + SIGKILL);
  assert_entry("findings", "read", 1);
}

static void assert_one_block_is_found(const char *name, const char *kind, const char *function,
                                      long size) {
  assert_status(audit(name), 23);
  cr_assert_eq(count_blocks("findings", kind, function, size), 1);
}

Test(audit_mode, one_read_among_leaks_of_the_same_size_and_wrapper) {
  assert_one_block_is_found("read_one_among_leaks", "read", "hide_one_block", SMALL_SIZE);
}

Test(audit_mode, one_read_among_leaks_of_the_same_stack) {
  assert_status(audit("read_one_from_leaking_stack"), 23);
  cr_assert_geq(count_blocks("findings", "read", "hide_one_of_many", SMALL_SIZE), 1);
}

Test(audit_mode, one_read_among_freed_blocks_of_the_same_stack) {
  assert_one_block_is_found("read_one_from_freeing_stack", "read", "hide_one_and_free", SMALL_SIZE);
}

Test(audit_mode, read_of_a_block_from_realloc) {
  assert_one_block_is_found("read_reallocated_block", "read", "hide_reallocated", SMALL_SIZE);
}

Test(audit_mode, pointers_into_padding_keep_nothing) {
  assert_status(audit("read_one_based_vectors"), 23);
  cr_assert_geq(count_blocks("findings", "read", "hide_one_based", SIZE), HIDDEN - STALE);
}

Test(audit_mode, derived_bases_keep_nothing) {
  assert_one_block_is_found("read_through_derived_base", "read", "hide_one_block", SIZE);
}

Test(audit_mode, dead_frames_keep_nothing) {
  assert_one_block_is_found("read_despite_dead_frame", "read", "hide_one_block", SIZE);
  assert_one_block_is_found("read_despite_dead_frame_of_thread", "read", "hide_one_block", SIZE);
}

Test(audit_mode, frames_below_a_coroutine_stay_roots) {
  assert_status(audit("coroutine_without_makecontext"), 0);
}

Test(audit_mode, large_sparse_block_keeps_its_contents_and_holes) {
  struct outcome outcome = audit("read_large_block");
  assert_status(outcome, 23);
  cr_assert_eq(count_blocks("findings", "read", "hide_sparse_block", 1L << 30), 1);
  cr_assert_lt(outcome.peak_bytes, 256L << 20);
}

Test(audit_mode, memory_of_a_watched_block_is_reused_as_zeros) {
  assert_one_block_is_found("large_block_freed_and_reused", "freed", "hide_one_block", 8L << 20);
}

Test(audit_mode, madv_dontneed_zeroes_a_watched_block) {
  assert_one_block_is_found("discarded", "changed", "hide_aligned_pages", 4096);
}

Test(audit_mode, accesses_that_are_no_reads_of_garbage_are_clean) {
  const char *const names[] = {"strings_beside_leaks", "prefetched", "unread_across_fork"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    assert_status(audit(names[i]), 0);
    cr_assert_gt(in_report("judged_dead_blocks"), in_report("unwatched_blocks"), "%s", names[i]);
  }
}

Test(audit_mode, all_usable_bytes_keep_a_block) { assert_status(audit("usable_size_is_used"), 0); }

Test(audit_mode, blocks_beside_live_ones_are_reported_as_unwatched) {
  struct outcome outcome = audit("strings_beside_leaks");
  cr_assert_gt(in_report("unwatched_blocks"), 0);
  assert_contains(outcome.err, "not for reads");
}

static void assert_incomplete(struct outcome outcome, const char *reason) {
  assert_status(outcome, 125);
  assert_contains(outcome.err, "reads of its unreachable blocks could not be detected");
  assert_contains(outcome.err, reason);
  cr_assert_null(strstr(outcome.err, "no hidden pointers found"), "%s", outcome.err);
}

Test(audit_mode, incomplete_without_read_detection) {
  assert_incomplete(audit("memfd_is_lethal"), "seccomp filter");
  assert_incomplete(audit("memfd_fails"), "memfd_create failed");
  assert_incomplete(audit("file_size_is_limited"), "RLIMIT_FSIZE");
  assert_incomplete(RUN(ARGS(built_program("audit_cases"), "memfd_fails"), .gleaner = "mode=audit"),
                    "memfd_create failed");
}

Test(audit_mode, mlockall_is_no_finding) {
  struct outcome outcome = audit("locked_while_watched");
  if (outcome.status == EXIT_SKIPPED) cr_skip_test("RLIMIT_MEMLOCK is too low for mlockall");
  assert_incomplete(outcome, "mlockall");
  cr_assert_eq(in_report("hidden_blocks"), 0);
  assert_status(audit("locked_from_the_start"), 0);
  cr_assert_eq(in_report("unwatched_blocks"), 0);
}

Test(audit_mode, clean_audit_lists_unreachable_blocks) {
  assert_status(audit("forgotten"), 0);
  assert_entry("unreachable", "unreachable", 1);
  cr_assert_eq(in_report("unwatched_blocks"), 0);
  struct outcome outcome =
      RUN(ARGS(built_command(), "audit", "--", built_program("audit_cases"), "forgotten"));
  assert_contains(outcome.err, "blocks unreachable\n    malloc < obtain");
  assert_contains(outcome.err, "< hide_blocks");
}

Test(audit_mode, dead_frames_hide_nothing_from_the_list) {
  assert_status(audit("leaked_at_exit"), 0);
  cr_assert_eq(count_blocks("unreachable", "unreachable", "lose_and_litter", SIZE), 1);
}

Test(audit_mode, garbage_is_no_finding_and_is_counted) {
  assert_status(audit("forgotten"), 0);
  cr_assert_gt(in_report("collections"), 10);
  cr_assert_geq(in_report("allocated_blocks"), 2 * HIDDEN);
  cr_assert_geq(in_report("judged_dead_bytes"), (HIDDEN - STALE) * SIZE);
}

Test(audit_mode, a_child_reports_its_own_findings_only) {
  assert_status(audit("freed_before_and_in_a_child"), 23);
  assert_entry("findings", "freed", 2);
  cr_assert_eq(in_report("processes_checked"), 2);
}

Test(audit_mode, a_process_that_is_killed_has_been_heard) {
  assert_status(audit("freed_then_killed"), 128 + SIGKILL);
  cr_assert_gt(in_report("hidden_blocks"), 0);
}

Test(audit_mode, threads_that_hide_nothing_are_clean) {
  assert_status(audit("honest_threads"), 0);
  cr_assert_gt(in_report("collections"), 10);
}

Test(audit_mode, reports_without_the_command) {
  struct outcome outcome =
      RUN(ARGS(built_program("audit_cases"), "freed"), .gleaner = "mode=audit");
  assert_status(outcome, 23);
  assert_contains(outcome.err, "hide_blocks");
  outcome = RUN(ARGS(built_program("audit_cases"), "read_at_the_end"), .gleaner = "mode=audit");
  assert_status(outcome, 23);
  assert_contains(outcome.err, "judged dead, then read");
  outcome = RUN(ARGS(built_program("audit_cases"), "forgotten"), .gleaner = "mode=audit");
  assert_status(outcome, 0);
  assert_contains(outcome.err, "< hide_blocks");
}
