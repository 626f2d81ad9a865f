/* Programs that count on their signals while another thread collects. */
#include <execinfo.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "pausing.h"

static atomic_int handled;

static void handle(int signal, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  EXPECT(sigaction(signal, &action, NULL) == 0);
}

static void count_in_order(int signal, siginfo_t *info, void *context) {
  (void)context;
  EXPECT(signal == SIGRTMIN && info->si_code == SI_QUEUE && info->si_value.sival_int == handled);
  handled++;
}

/* Every signal has a handler, so one that was added would show as well. */
static void none_lost_or_added(void) {
  enum { BURST = 20 };
  for (int signal = 1; signal < NSIG; signal++)
    sigaction(signal, &(struct sigaction){.sa_sigaction = count_in_order, .sa_flags = SA_SIGINFO},
              NULL);
  pthread_t receiver = start_thread(sleep_for_ever, NULL);
  start_storm();
  for (int sent = 0; storm.pauses < 100;) {
    for (int i = 0; i < BURST; i++)
      EXPECT(pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = sent++}) == 0);
    while (handled < sent) sched_yield();
  }
  end_storm();
}

static sem_t answered;

static void count(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info, (void)context;
  handled++;
}

static void *answer_each(void *unused) {
  sigset_t none;
  sigemptyset(&none);
  for (int round = 1;; round++) {
    EXPECT(sigsuspend(&none) == -1 && errno == EINTR && handled == round);
    sem_post(&answered);
  }
  return unused;
}

/* PAUSES. A handler ends sigsuspend exactly once, however closely a pause follows or precedes it.
 */
static void handlers_interrupt(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  handle(SIGALRM, count);
  sem_init(&answered, 0, 0);
  pthread_t thread = start_thread(answer_each, NULL);
  collect_times(1);
  start_storm();
  while (storm.pauses < (scenario_numbers[0] ? scenario_numbers[0] : 300)) {
    pthread_kill(thread, SIGALRM);
    EXPECT(sem_wait(&answered) == 0);
  }
  end_storm();
}

static int depth_in_handler;

static void measure_depth(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info, (void)context;
  void *frames[32];
  depth_in_handler = backtrace(frames, COUNT_OF(frames)); /* NOLINT: raised, not asynchronous. */
}

static void unwinds_from_a_handler(void) {
  start_thread(sleep_for_ever, NULL);
  handle(SIGUSR1, measure_depth);
  raise(SIGUSR1);
  int before = depth_in_handler;
  EXPECT(reclaims() && raise(SIGUSR1) == 0 && before > 4 && depth_in_handler == before);
}

static void *take_one(void *way) {
  sigset_t everything;
  memset(&everything, 0xff, sizeof everything);
  struct signalfd_siginfo record = {0};
  int signal = 0;
  if (way == (void *)0) sigwait(&everything, &signal);
  if (way == (void *)1) signal = sigwaitinfo(&everything, NULL);
  if (way == (void *)2) signal = sigtimedwait(&everything, NULL, &(struct timespec){.tv_sec = 999});
  if (way == (void *)3 && read(signalfd(-1, &everything, 0), &record, sizeof record) > 0)
    signal = (int)record.ssi_signo;
  EXPECT(signal == SIGTERM);
  return NULL;
}

/* Unlike sigfillset, memset includes the signals that glibc keeps for itself. */
static void waits_for_every_signal(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++) threads[i] = start_thread(take_one, (void *)i);
  collect_times(50);
  EXPECT(reclaims());
  for (size_t i = 0; i < COUNT_OF(threads); i++) {
    pthread_kill(threads[i], SIGTERM); /* NOLINT(bugprone-bad-signal-to-kill-thread,cert-pos44-c) */
    join_thread(threads[i]);
  }
}

static void pending_stays_pending(void) {
  sigset_t set, after;
  sigemptyset(&set);
  sigaddset(&set, SIGHUP);
  sigaddset(&set, SIGCHLD);
  sigaddset(&set, SIGPIPE);
  pthread_sigmask(SIG_SETMASK, &set, NULL);
  start_thread(sleep_for_ever, NULL);
  EXPECT(kill(getpid(), SIGHUP) == 0 && raise(SIGPIPE) == 0);
  EXPECT(reclaims());
  pthread_sigmask(SIG_SETMASK, NULL, &after);
  EXPECT(memcmp(&set, &after, sizeof(uint64_t)) == 0);
  sigdelset(&set, SIGCHLD);
  EXPECT(sigpending(&after) == 0 && memcmp(&set, &after, sizeof(uint64_t)) == 0);
}

static void *count_interruptions(void *unused) {
  for (int set = epoll_create1(0);; handled++) epoll_wait(set, &(struct epoll_event){0}, 1, -1);
  return unused;
}

static void ignored_signals_wake_nobody(void) {
  enum { PAUSES = 100 };
  for (int i = 0; i < 3; i++) start_thread(count_interruptions, NULL);
  signal(SIGHUP, SIG_IGN);
  pid_t parent = getpid();
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; getppid() == parent; nap(300)) kill(parent, SIGCHLD), kill(parent, SIGHUP);
    _exit(EXIT_SUCCESS);
  }
  collect_times(PAUSES);
  start_storm();
  await_pauses(PAUSES);
  /* Without care most pauses cause one. A main thread that gets no processor still may. */
  EXPECT(handled < PAUSES / 4 && reclaims());
}

static void resets_every_handler(void) {
  start_thread(sleep_for_ever, NULL);
  for (int round = 0; round < 4; round++) {
    sighandler_t action = round % 2 ? SIG_DFL : SIG_IGN;
    for (int number = 1; number < NSIG; number++) signal(number, action);
    EXPECT(reclaims());
    for (int number = 1; number < NSIG; number++) {
      sighandler_t found = signal(number, action);
      EXPECT(found == action || found == SIG_ERR);
    }
  }
}

/* As a shell or a supervisor does it: each stop and each continuation must be reported. */
static void job_control(void) {
  int ends[2];
  EXPECT(pipe(ends) == 0);
  pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 4; i++) start_thread(sleep_for_ever, NULL);
    start_storm();
    EXPECT(read(ends[0], &(char){0}, 1) == 1);
    end_storm();
    _exit(EXIT_SUCCESS);
  }
  setpgid(child, child);
  for (unsigned round = 0; round < 60; round++) {
    int status = 0;
    nap(500 + 37 * round);
    EXPECT(kill(round % 2 ? child : -child, round % 3 ? SIGSTOP : SIGTSTP) == 0);
    EXPECT(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    EXPECT(kill(round % 2 ? child : -child, SIGCONT) == 0);
    EXPECT(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
  }
  EXPECT(write(ends[1], "", 1) == 1);
  expect_success_of(child);
}

SCENARIO_MAIN(SCENARIO(none_lost_or_added), SCENARIO(handlers_interrupt),
              SCENARIO(waits_for_every_signal), SCENARIO(pending_stays_pending),
              SCENARIO(resets_every_handler), SCENARIO(job_control),
              SCENARIO(ignored_signals_wake_nobody), SCENARIO(unwinds_from_a_handler))
