/* What `gleaner leaks --pid` and `gleaner status` say about a running process. */
#include <stdint.h>

#include "system/asking.h"

static double in_json(const char *name, const char *key) {
  return json_file_number(temp_path(name), key);
}

static void lose_more(struct child daemon) {
  kill(daemon.pid, SIGUSR1);
  await_output(daemon, "again");
}

Test(leak_mode, is_checked_as_often_as_wanted_and_runs_on) {
  struct child daemon = DAEMON("mode=leaks:log=/dev/null", "leaky");
  for (int i = 0; i < 3; i++) {
    struct outcome outcome = ASK(daemon.pid, "leaks");
    assert_answers(outcome, 23, "1 leak: 330 bytes in 6 blocks lost (300 directly, 30 indirectly)");
    assert_contains(outcome.out, "lose_request");
    assert_contains(outcome.out, formatted("in process %d: ", daemon.pid));
    cr_assert_str_empty(outcome.err);
  }
  lose_more(daemon);
  assert_answers(ASK(daemon.pid, "leaks"), 23, "2 leaks: 1,437 bytes in 13 blocks lost");
  assert_answers(ASK(daemon.pid, "leaks", "--show=reachable"), 23,
                 "5,000 bytes in 1 block still reachable");
  write_whole_file(temp_path("rules"), "leak:lose_\n");
  assert_answers(ASK(daemon.pid, "leaks", "--suppressions=rules"), 0, "no leaks");
  kill(daemon.pid, SIGUSR2);
  assert_status(finish_command(daemon), 23);
}

Test(leak_mode, a_baseline_leaves_only_what_was_lost_since) {
  struct child daemon = DAEMON("mode=leaks:log=/dev/null", "leaky");
  assert_status(ASK(daemon.pid, "leaks", "--output=first.json"), 23);
  assert_answers(ASK(daemon.pid, "leaks", "--baseline=first.json"), 0, "no new leaks");
  lose_more(daemon);
  assert_status(ASK(daemon.pid, "leaks", "--baseline=first.json", "--output=second.json"), 23);
  cr_assert_eq(in_json("second.json", "lost_bytes"), 330 + 777);
  cr_assert_eq(in_json("second.json", "indirect_bytes"), 30);
  cr_assert_eq(in_json("second.json", "known_bytes"), 330);
  assert_answers(ASK(daemon.pid, "leaks", "--baseline=second.json"), 0, "no new leaks");
  kill(daemon.pid, SIGUSR2);
  assert_status(finish_command(daemon), 23);
}

Test(leak_mode, names_come_from_the_running_executable_after_an_upgrade) {
  assert_status(RUN(ARGS("cp", INQUIRED, temp_path("daemon"))), 0);
  struct child daemon =
      await_ready(START(ARGS(temp_path("daemon"), "lose_and_wait"), .gleaner = "mode=leaks"));
  assert_status(RUN(ARGS("install", built_program("empty"), temp_path("daemon"))), 0);
  assert_answers(ASK(daemon.pid, "leaks"), 23, "lose_session");
  kill(daemon.pid, SIGKILL);
  finish_command(daemon);
}

/* A stale word may keep a few blocks from the collector, or from the check. */
#define assert_nearly(value, expected)                                                             \
  cr_assert((value) <= (expected) && (value) >= (expected)*0.99, "%.0f", (value))

Test(collect_mode, counts_what_was_reclaimed_by_stack) {
  struct child daemon = DAEMON("stacks=yes", "leaky", "1000");
  struct outcome outcome = ASK(daemon.pid, "leaks", "--format=text", "--format=json", "--output=-",
                               "--output=first.json");
  assert_answers(outcome, 23, " reclaimed\n");
  assert_contains(outcome.out, "lose_request");
  assert_contains(outcome.out, "gleaner: 2 leaks: ");
  assert_nearly(in_json("first.json", "lost_bytes"), 1003 * 110);
  assert_nearly(in_json("first.json", "reclaimed_bytes"), 1000 * 110);
  lose_more(daemon);
  assert_status(ASK(daemon.pid, "leaks", "--baseline=first.json", "--output=second.json"), 23);
  assert_nearly(in_json("first.json", "lost_bytes") + in_json("second.json", "lost_bytes"),
                2006 * 110 + 777);
  assert_nearly(in_json("first.json", "lost_bytes") + in_json("second.json", "reclaimed_bytes"),
                2003 * 110);
  end_daemon(daemon);
}

Test(collect_mode, counts_by_size_without_stacks) {
  struct child daemon = DAEMON("", "leaky", "1000");
  struct outcome outcome = ASK(daemon.pid, "leaks");
  assert_answers(outcome, 23, "up to 111 bytes");
  assert_contains(outcome.out, "up to 15 bytes");
  assert_contains(outcome.out, "stacks=yes");
  assert_status(ASK(daemon.pid, "leaks", "--output=first.json"), 23);
  assert_nearly(in_json("first.json", "lost_blocks"), 2006);
  assert_nearly(in_json("first.json", "reclaimed_bytes"), 1000 * (111 + 15));
  assert_answers(ASK(daemon.pid, "leaks", "--baseline=first.json"), 0, "no new leaks");
  lose_more(daemon);
  assert_answers(ASK(daemon.pid, "leaks", "--baseline=first.json"), 23, "up to 111 bytes");
  end_daemon(daemon);
}

Test(collect_mode, a_freed_block_is_not_lost_and_keeps_nothing) {
  struct child daemon = DAEMON("free=safe:stacks=yes", "dangling");
  assert_answers(ASK(daemon.pid, "leaks"), 23, "1 leak: 777 bytes in 1 block lost");
  end_daemon(daemon);
}

Test(status, shows_the_figures_of_a_collecting_process) {
  struct child daemon = DAEMON("", "leaky", "1000");
  struct outcome outcome = ASK(daemon.pid, "status");
  assert_answers(outcome, 0, "reclaiming:   yes\n");
  assert_contains(outcome.out, "collections:  3 completed, 0 abandoned\n");
  outcome = ASK(daemon.pid, "status", "--format=json");
  assert_answers(outcome, 0, "\"reclaiming\": true");
  write_whole_file(temp_path("status"), outcome.out);
  cr_assert_eq(in_json("status", "pid"), daemon.pid);
  assert_nearly(in_json("status", "reclaimed_bytes"), 1000 * (112 + 16));
  cr_assert_geq(in_json("status", "live_bytes"), 5000);
  cr_assert_gt(in_json("status", "max_pause_ms"), 0);
  cr_assert_gt(in_json("status", "total_pause_ms"), in_json("status", "max_pause_ms"));
  end_daemon(daemon);
}

Test(status, names_a_retained_site_and_the_reason) {
  struct child daemon =
      await_ready(START(ARGS(built_program("hiding"), "large_then_wait", "0"), .gleaner = ""));
  struct outcome outcome = ASK(daemon.pid, "status");
  assert_answers(outcome, 0, "0 confirmed leaks, 0 vetoed\n");
  assert_contains(outcome.out, "blocks: live data grows with its blocks");
  assert_contains(outcome.out, " < create_record (hiding.c:");
  outcome = ASK(daemon.pid, "status", "--format=json");
  assert_answers(outcome, 0, "\"function\": \"add_records\"");
  write_whole_file(temp_path("status"), outcome.out);
  cr_assert_gt(in_json("status", "retained_bytes"), 50e6);
  kill(daemon.pid, SIGKILL);
  finish_command(daemon);
}

Test(status, says_why_a_process_is_not_reclaiming) {
  struct child daemon = DAEMON("reclaim=no", "in_pause");
  assert_answers(ASK(daemon.pid, "status"), 0, "reclaiming:   no: reclaim=no is set\n");
  assert_answers(ASK(daemon.pid, "status", "--format=json"), 0,
                 "\"why_not_reclaiming\": \"reclaim=no is set\"");
  end_daemon(daemon);
  daemon = DAEMON("mode=audit", "in_pause");
  assert_answers(ASK(daemon.pid, "status"), 0, "mode=audit");
  assert_answers(ASK(daemon.pid, "leaks"), 125, "was not checked: it runs in mode=audit");
  end_daemon(daemon);
}

Test(arguments, faulty_ones_are_named) {
  assert_answers(RUN(ARGS(built_command(), "status")), 125, "--pid=PID");
  const char *const *faulty = ARGS("", "0", "-1", "1 2", "nginx", "99999999999");
  for (; *faulty; faulty++)
    assert_answers(RUN(ARGS(built_command(), "leaks", "--pid", *faulty)), 125, "invalid value");
  assert_answers(ASK(INT32_MAX, "status"), 125, "does not exist");
  assert_answers(ASK(INT32_MAX, "status", "--format=html"), 125, "the formats are text, json");
  assert_answers(RUN(ARGS(built_command(), "leaks", "--pid=2147483647", "true")), 125, "not both");
}
