#include "cli/supervisor.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/fail.h"
#include "cli/launch.h"

enum { SIGNAL_STATUS_BASE = 128, QUIET_WAIT_MICROSECONDS = 2 * G_USEC_PER_SEC };

static sigset_t watched_signals(void) {
  static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
  sigset_t set;
  sigemptyset(&set);
  for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) sigaddset(&set, numbers[i]);
  return set;
}

static pid_t start(const char *path, char *const *command) {
  sigset_t watched = watched_signals(), inherited_mask;
  sigprocmask(SIG_BLOCK, &watched, &inherited_mask);
  /* If it is ignored, children leave no status. */
  sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);
  /* Orphans then become our children, so that we can tell when the last has ended. */
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    fail(EXIT_GLEANER_FAILED, "cannot follow the command's descendants: %m");
  pid_t supervisor = getpid();
  pid_t pid = fork();
  if (pid < 0) fail(EXIT_GLEANER_FAILED, "cannot start %s: %m", path);
  if (pid > 0) return pid;

  /* A test runner that kills us on a timeout means to kill the command. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) raise(SIGKILL);
  signal(SIGCHLD, inherited_action);
  sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
  launch_exec(path, command);
}

/* Gives whether any child is left. Sets the status, which starts out negative, if the command was
 * among those that have ended. */
static bool reap(struct supervised *run) {
  for (;;) {
    int status;
    pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
    if (pid <= 0) return pid == 0;
    if (pid == run->pid && run->status < 0)
      run->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
  }
}

/* The terminal signals a whole process group, and so does a command that signals us. */
static bool command_has_it_too(const siginfo_t *signal, pid_t command) {
  if (signal->si_code == SI_KERNEL)
    return signal->si_signo == SIGINT || signal->si_signo == SIGQUIT;
  return signal->si_pid == command;
}

static void wait_for_command(struct supervised *run) {
  sigset_t watched = watched_signals();
  while (run->status < 0) {
    siginfo_t signal;
    int number = sigwaitinfo(&watched, &signal);
    if (number == SIGCHLD)
      run->survivors = reap(run);
    else if (number > 0 && !command_has_it_too(&signal, run->pid))
      kill(run->pid, number);
  }
}

/* Gives false if a signal cut it short. */
static bool wait_for_survivors(struct supervised *run, gint64 deadline) {
  enum { NANOSECONDS_PER_MICROSECOND = 1000 };
  sigset_t watched = watched_signals();
  for (gint64 left; run->survivors && (left = deadline - g_get_monotonic_time()) > 0;) {
    struct timespec timeout = {left / G_USEC_PER_SEC,
                               left % G_USEC_PER_SEC * NANOSECONDS_PER_MICROSECOND};
    siginfo_t signal;
    int number = sigtimedwait(&watched, &signal, &timeout);
    run->survivors = reap(run);
    if (number > 0 && number != SIGCHLD && signal.si_pid != run->pid) return false;
  }
  return true;
}

struct supervised supervise(const char *path, char *const *command, double wait_seconds) {
  struct supervised run = {.pid = start(path, command), .status = -1};
  signal(SIGPIPE, SIG_IGN);
  wait_for_command(&run);
  gint64 now = g_get_monotonic_time();
  gint64 deadline = now + (gint64)(wait_seconds * G_USEC_PER_SEC);
  if (wait_for_survivors(&run, MIN(deadline, now + QUIET_WAIT_MICROSECONDS)) && run.survivors &&
      deadline > now + QUIET_WAIT_MICROSECONDS) {
    fprintf(stderr, "gleaner: the command has ended; waiting up to %g s for what it left running\n",
            wait_seconds);
    wait_for_survivors(&run, deadline);
  }
  return run;
}

void supervisor_release_signals(void) {
  sigset_t watched = watched_signals();
  /* What is pending was meant for the command, and must not cost its report. */
  while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0) continue;
  sigprocmask(SIG_UNBLOCK, &watched, NULL);
}
