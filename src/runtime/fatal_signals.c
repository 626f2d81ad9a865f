#include "runtime/fatal_signals.h"

#include "graph/stream.h"
#include "os/signal.h"

/* glibc's other name for sigaction, which Gleaner does not replace. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static last_wish *wish;

/* What the program set, while one of our handlers is installed instead. */
static struct sigaction believed_for_term;
static struct sigaction believed_for_int;

static struct sigaction *believed(int number) {
  if (!wish) return NULL;
  if (number == SIGTERM) return &believed_for_term;
  return number == SIGINT ? &believed_for_int : NULL;
}

static void instead_of_default(int number, siginfo_t *information, void *interrupted) {
  (void)information;
  /* The first process of a namespace ignores a signal for which it has no handler. */
  if (SYSCALL(getpid) == 1) return;
  wish(number, interrupted);
  __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  long process = SYSCALL(getpid);
  long thread = SYSCALL(gettid);
  SYSCALL(tgkill, process, thread, number);
  /* The mask that a return would restore may block it, as after sigsuspend. */
  signals_unblock(SIGNAL_BIT(number));
}

/* With SA_RESETHAND the kernel has just put the default action back, behind our back. */
static void instead_of_one_shot(int number, siginfo_t *information, void *interrupted) {
  void (*handler)(int, siginfo_t *, void *) = believed(number)->sa_sigaction;
  fatal_signals_adopt(number);
  if (handler) handler(number, information, interrupted);
}

static bool is_ours(const struct sigaction *action) {
  return action->sa_sigaction == instead_of_default || action->sa_sigaction == instead_of_one_shot;
}

void fatal_signals_disguise(int number, struct sigaction *action) {
  if (believed(number) && is_ours(action)) *action = *believed(number);
}

void fatal_signals_adopt(int number) {
  struct sigaction set;
  /* A vfork child has its own actions, but its parent's memory. */
  if (!believed(number) || !stream_is_this_process() || SYSCALL(getpid) == 1 ||
      __sigaction(number, NULL, &set) != 0 || set.sa_handler == SIG_IGN || is_ours(&set))
    return;
  struct sigaction ours = set;
  if (set.sa_handler == SIG_DFL) {
    ours = (struct sigaction){.sa_sigaction = instead_of_default, .sa_flags = SA_RESTART};
    sigfillset(&ours.sa_mask);
  } else if ((unsigned)set.sa_flags & SA_RESETHAND) {
    ours.sa_sigaction = instead_of_one_shot;
  } else {
    return;
  }
  ours.sa_flags |= SA_SIGINFO;
  *believed(number) = set;
  struct sigaction replaced;
  __sigaction(number, &ours, &replaced);
  /* Another thread has set an action in between. */
  if (replaced.sa_handler != set.sa_handler) __sigaction(number, &replaced, NULL);
}

void fatal_signals_start(last_wish *before_death) {
  wish = before_death;
  fatal_signals_adopt(SIGTERM);
  fatal_signals_adopt(SIGINT);
}
