/* Asking a running process: in which states it answers, what it notices, and who may ask. */
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "graph/inquiry.h"
#include "system/asking.h"

#define SESSION "1 leak: 777 bytes in 1 block lost"
#define AS_CONTAINERS_ROOT "setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-all", "--"
#define AS(user) "setpriv", "--clear-groups", ("--reuid=" user), ("--regid=" user)

static const char *belongings(pid_t pid) {
  return RUN(ARGS("ls", formatted("/proc/%d/fd", pid), formatted("/proc/%d/task", pid))).out;
}

/* An answer's thread ends a moment after the answer has been taken. */
static void await_belongings(pid_t pid, const char *expected) {
  for (int tries = 0; tries < 3000 && strcmp(belongings(pid), expected) != 0; tries++)
    poll(NULL, 0, 5);
  cr_assert_str_eq(belongings(pid), expected);
}

static const char *const *waits(void) {
  static const char *const names[] = {"in_pause",   "in_poll",   "in_sleep",
                                      "in_syscall", "in_select", "in_sigsuspend",
                                      "in_epoll",   "in_read",   NULL};
  return names;
}

Test(idle, answers_and_its_call_goes_on) {
  for (const char *const *wait = waits(); *wait; wait++) {
    struct child daemon = DAEMON("", *wait);
    const char *before = belongings(daemon.pid);
    assert_answers(ASK(daemon.pid, "status"), 0, "reclaiming:   yes");
    assert_answers(ASK(daemon.pid, "leaks"), 0, "no leaks");
    await_belongings(daemon.pid, before);
    end_daemon(daemon);
  }
}

static void await_sleep(pid_t pid) {
  for (int tries = 0; tries < 3000 && !strstr(proc_file(pid, "status"), "(sleeping)"); tries++)
    poll(NULL, 0, 5);
}

Test(idle, a_call_outside_libc_goes_on_where_proc_shows_it) {
  struct child daemon = DAEMON("", "in_own_call");
  await_sleep(daemon.pid);
  bool is_shown = *proc_file(daemon.pid, "syscall");
  if (is_shown) assert_status(ASK(daemon.pid, "leaks"), 0);
  end_daemon(daemon);
  if (!is_shown) cr_skip_test("Yama hides the calls of other processes");
}

/* Like one that Yama hinders, this asker cannot say which call it interrupts. */
Test(askers, one_that_never_comes_back_leaves_nothing_behind) {
  for (const char *const *wait = waits(); *wait; wait++) {
    struct child daemon = DAEMON("", *wait);
    const char *before = belongings(daemon.pid);
    await_sleep(daemon.pid);
    siginfo_t info = inquiry_signal((struct inquiry){2, INQUIRY_LEAKS, 0, CALL_UNKNOWN, 0});
    cr_assert(syscall(SYS_rt_tgsigqueueinfo, daemon.pid, daemon.pid, info.si_signo, &info) == 0);
    assert_status(ASK(daemon.pid, "status"), 0);
    await_belongings(daemon.pid, before);
    end_daemon(daemon);
  }
}

Test(askers, may_die_or_stall_at_any_moment) {
  struct child daemon = DAEMON("stacks=yes", "threaded");
  const char *before = belongings(daemon.pid);
  for (unsigned i = 0; i < 16; i++) {
    struct child asker = START(ASK_ARGS(daemon.pid, "leaks"));
    usleep(i * 400);
    kill(asker.pid, i % 2 ? SIGSTOP : SIGKILL);
    assert_answers(ASK(daemon.pid, "leaks"), 23, SESSION);
    await_belongings(daemon.pid, before);
    kill(asker.pid, SIGCONT);
    struct outcome outcome = finish_command(asker);
    if (i % 2) assert_answers(outcome, 23, SESSION);
  }
  end_daemon(daemon);
}

Test(askers, several_at_once_get_their_own_answers) {
  struct child daemon = DAEMON("stacks=yes", "threaded");
  struct child askers[6];
  for (size_t i = 0; i < COUNT_OF(askers); i++)
    askers[i] = START(ASK_ARGS(daemon.pid, i % 2 ? "leaks" : "status"));
  for (size_t i = 0; i < COUNT_OF(askers); i++)
    assert_answers(finish_command(askers[i]), i % 2 ? 23 : 0, i % 2 ? SESSION : "reclaiming:");
  end_daemon(daemon);
}

Test(awkward, processes_answer) {
  const char *const *state = ARGS("threaded", "libcs_own_thread", "few_descriptors");
  for (; *state; state++) {
    struct child daemon = DAEMON("stacks=yes", *state);
    assert_answers(ASK(daemon.pid, "leaks"), 23, SESSION);
    end_daemon(daemon);
  }
  struct child daemon = DAEMON("", "only_a_tiny_thread");
  /* In collect mode its whole stack is a root, so the leak may be hidden. */
  struct outcome outcome = ASK(daemon.pid, "leaks", "--format=json");
  assert_contains(outcome.out, "\"complete\": true");
  end_daemon(daemon);
}

static void ask_often(struct child daemon) {
  for (int i = 0; i < 20; i++) {
    struct outcome outcome = ASK(daemon.pid, i % 4 ? "leaks" : "status");
    cr_assert(outcome.status == 0 || outcome.status == 23, "%s", outcome.err);
  }
  end_daemon(daemon);
}

Test(busy, in_malloc) {
  ask_often(DAEMON("", "busy", "0"));
  ask_often(DAEMON("stacks=yes", "busy", "2"));
}

Test(busy, in_the_collector) {
  ask_often(DAEMON("", "collecting"));
  ask_often(DAEMON("every=64K", "busy", "2"));
  ask_often(DAEMON("every=8M:pause=short:free=safe", "busy", "0"));
}

/* What a slow asker does if its process has meanwhile become a program without Gleaner. */
Test(askers, a_signal_that_comes_after_exec_is_harmless) {
  for (const char *const *threads = ARGS("0", "1"); *threads; threads++) {
    struct child daemon = DAEMON("", "becomes_plain", *threads);
    siginfo_t info = inquiry_signal((struct inquiry){2, INQUIRY_STATUS, 0, CALL_UNKNOWN, 0});
    cr_assert(syscall(SYS_rt_tgsigqueueinfo, daemon.pid, daemon.pid, info.si_signo, &info) == 0);
    end_daemon(daemon);
    daemon = DAEMON("", "fails_to_exec", *threads);
    assert_status(ASK(daemon.pid, "status"), 0);
    end_daemon(daemon);
  }
}

Test(refusals, a_process_without_gleaner_is_left_untouched) {
  /* With threads it catches the signal, and its poll would fail. Without, it would die. */
  for (const char *const *state = ARGS("in_poll", "threaded"); *state; state++) {
    struct child daemon = DAEMON(NULL, *state);
    assert_answers(ASK(daemon.pid, "status"), 125, "is not running Gleaner");
    assert_answers(ASK(daemon.pid, "leaks"), 125, "is not running Gleaner");
    end_daemon(daemon);
  }
}

Test(refusals, a_process_that_an_answer_would_kill_is_not_asked) {
  struct child daemon = DAEMON("", "sandboxed");
  assert_answers(ASK(daemon.pid, "status"), 125, "its seccomp filter forbids");
  end_daemon(daemon);
  daemon = DAEMON("", "small_files");
  assert_answers(ASK(daemon.pid, "leaks"), 125, "could not write its answer");
  end_daemon(daemon);
}

Test(refusals, a_stopped_or_ended_process_is_not_waited_for) {
  struct child daemon = DAEMON("", "in_pause");
  kill(daemon.pid, SIGSTOP);
  cr_assert(waitid(P_PID, (id_t)daemon.pid, &(siginfo_t){0}, WSTOPPED) == 0);
  assert_answers(ASK(daemon.pid, "leaks"), 125, "is stopped");
  kill(daemon.pid, SIGKILL);
  cr_assert(waitid(P_PID, (id_t)daemon.pid, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
  assert_answers(ASK(daemon.pid, "leaks"), 125, "has ended");
  finish_command(daemon);
}

/* Copies what other users need to where they can reach it. */
static void need_other_users(void) {
  uint64_t held =
      strtoull(strstr(proc_file(getpid(), "status"), "CapEff:") + strlen("CapEff:"), NULL, 16);
  uint64_t needed = 1 << CAP_SYS_PTRACE | 1 << CAP_SETPCAP;
  if ((held & needed) != needed || RUN(ARGS(AS("65533"), "true")).status != 0)
    cr_skip_test("only a root that has CAP_SYS_PTRACE can be several users");
  cr_assert(chmod(temp_directory(), 0755) == 0);
  assert_status(
      RUN(ARGS("install", "-t", temp_directory(), built_command(), built_library(), INQUIRED)), 0);
}

static struct outcome ask_as(const char *const *user, pid_t pid) {
  return RUN(ARGS(user[0], user[1], user[2], user[3], temp_path("gleaner"), "leaks",
                  formatted("--pid=%d", pid)),
             .directory = temp_directory());
}

Test(users, the_owner_and_root_may_ask_and_nobody_else) {
  need_other_users();
  struct child daemon = await_ready(START(
      ARGS(AS("65534"), "env", formatted("LD_PRELOAD=%s", temp_path(strrchr(built_library(), '/'))),
           "GLEANER_OPTIONS=stacks=yes", temp_path("inquired"), "lose_and_wait")));
  assert_answers(ask_as(ARGS(AS("65534")), daemon.pid), 23, SESSION);
  assert_answers(ask_as(ARGS(AS("65533")), daemon.pid), 125, "only by its owner or root");
  assert_answers(ASK(daemon.pid, "leaks"), 23, SESSION);
  assert_answers(ask_as(ARGS(AS_CONTAINERS_ROOT), daemon.pid), 23, SESSION);
  end_daemon(daemon);
}

Test(users, only_root_may_ask_once_privileges_are_dropped) {
  need_other_users();
  struct child daemon = DAEMON("stacks=yes", "drops_privileges");
  assert_answers(ASK(daemon.pid, "leaks"), 23, SESSION);
  assert_answers(ask_as(ARGS(AS("65534")), daemon.pid), 125, "only by root if it has changed");
  assert_answers(ask_as(ARGS(AS_CONTAINERS_ROOT), daemon.pid), 125, "CAP_SYS_PTRACE");
  end_daemon(daemon);
}

static void need_namespaces(void) {
  if (RUN(ARGS("unshare", "-rmnpf", "--mount-proc", "mount", "-t", "tmpfs", "none",
               temp_directory()))
          .status != 0)
    cr_skip_test("namespaces are not available");
}

/* The program lies on a file system that only its own namespace has. */
Test(containers, answer_across_namespaces_and_have_their_files_read) {
  need_namespaces();
  cr_assert(mkdir(temp_path("inside"), 0755) == 0);
  const char *script = "mount -t tmpfs none inside && cp \"$0\" inside/daemon &&"
                       "LD_PRELOAD=$1 GLEANER_OPTIONS=stacks=yes exec inside/daemon threaded";
  struct child leader = await_ready(START(
      ARGS("unshare", "-rmnpf", "--mount-proc", "sh", "-c", script, INQUIRED, built_library()),
      .directory = temp_directory()));
  pid_t pid = child_of(leader.pid);
  struct outcome outcome = ASK(pid, "leaks");
  assert_answers(outcome, 23, "lose_session");
  assert_contains(outcome.out, formatted("in process %d: ", pid));
  end_daemon_within(leader, pid);
}

Test(containers, a_chroot_without_proc_gives_its_status_and_no_false_check) {
  need_namespaces();
  struct child daemon =
      await_ready(START(ARGS("unshare", "-r", "env", formatted("LD_PRELOAD=%s", built_library()),
                             INQUIRED, "chrooted"),
                        .directory = temp_directory()));
  assert_answers(ASK(daemon.pid, "status"), 0, "allocated:");
  assert_answers(ASK(daemon.pid, "leaks"), 125, "/proc is not mounted");
  end_daemon(daemon);
}
