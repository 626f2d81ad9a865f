/* Threads that wait in every kind of blocking call while another collects. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pty.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "pausing.h"

enum { TIMEOUT_MS = 200, ATTEMPTS = 20 };

#define TIMEOUT (&(struct timespec){.tv_nsec = TIMEOUT_MS * NS_PER_MS})
#define TIMEOUT_AS_TIMEVAL (&(struct timeval){.tv_usec = TIMEOUT_MS * 1000})
#define FAILS_WITH(call, error) ((call) == -1 && errno == (error))

static struct timespec deadline_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  uint64_t ns = (uint64_t)now.tv_nsec + TIMEOUT_MS * NS_PER_MS;
  return (struct timespec){now.tv_sec + (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

static sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

static int impatient(int socket) {
  EXPECT(!setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, TIMEOUT_AS_TIMEVAL, sizeof(struct timeval)));
  EXPECT(!setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, TIMEOUT_AS_TIMEVAL, sizeof(struct timeval)));
  return socket;
}

static int impatient_socket(void) {
  int ends[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  return impatient(ends[0]);
}

/* Each of these is true if its call ended as a timeout does. */

static bool in_nanosleep(void) { return nanosleep(TIMEOUT, NULL) == 0; }
static bool in_nanosleep_with_rest(void) { return nanosleep(TIMEOUT, TIMEOUT) == 0; }
static bool in_poll(void) { return poll(NULL, 0, TIMEOUT_MS) == 0; }
static bool in_ppoll(void) { return ppoll(NULL, 0, TIMEOUT, NULL) == 0; }
static bool in_select(void) { return select(0, NULL, NULL, NULL, TIMEOUT_AS_TIMEVAL) == 0; }
static bool in_pselect(void) { return pselect(0, NULL, NULL, NULL, TIMEOUT, NULL) == 0; }
static bool in_recv(void) { return FAILS_WITH(recv(impatient_socket(), &(char){0}, 1, 0), EAGAIN); }
static bool in_read(void) { return FAILS_WITH(read(impatient_socket(), &(char){0}, 1), EAGAIN); }

static bool in_send(void) {
  static char bytes[4 * KIB];
  int socket = impatient_socket();
  while (send(socket, bytes, sizeof bytes, MSG_DONTWAIT) > 0) continue;
  return FAILS_WITH(send(socket, bytes, sizeof bytes, 0), EAGAIN);
}

static bool in_accept(void) {
  int listener = impatient(socket(AF_UNIX, SOCK_STREAM, 0));
  struct sockaddr any_name = {.sa_family = AF_UNIX};
  EXPECT(bind(listener, &any_name, sizeof any_name.sa_family) == 0 && listen(listener, 1) == 0);
  return FAILS_WITH(accept(listener, NULL, NULL), EAGAIN);
}

static bool in_terminal_read(void) {
  int master, terminal;
  struct termios settings = {.c_cc[VTIME] = TIMEOUT_MS / 100};
  if (openpty(&master, &terminal, NULL, &settings, NULL) != 0) return in_poll();
  return read(terminal, &(char){0}, 1) == 0;
}

static bool in_absolute_sleep(void) {
  struct timespec deadline = deadline_on(CLOCK_MONOTONIC);
  return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == 0;
}

static bool in_futex(void) {
  return FAILS_WITH(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, TIMEOUT), ETIMEDOUT);
}

static bool in_sem_timedwait(void) {
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  struct timespec deadline = deadline_on(CLOCK_REALTIME);
  return FAILS_WITH(sem_timedwait(&semaphore, &deadline), ETIMEDOUT);
}

static bool in_cond_timedwait(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  struct timespec deadline = deadline_on(CLOCK_REALTIME);
  int error = pthread_mutex_lock(&mutex);
  while (!error) error = pthread_cond_timedwait(&condition, &mutex, &deadline);
  pthread_mutex_unlock(&mutex);
  return error == ETIMEDOUT;
}

static bool in_epoll_wait(void) {
  return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, TIMEOUT_MS) == 0;
}

static bool in_epoll_pwait(void) {
  sigset_t mask = only(SIGUSR1);
  return epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, TIMEOUT_MS, &mask) == 0;
}

static bool in_sigtimedwait(void) {
  sigset_t set = only(SIGUSR2);
  return FAILS_WITH(sigtimedwait(&set, NULL, TIMEOUT), EAGAIN);
}

static bool in_semtimedop(void) {
  int set = semget(IPC_PRIVATE, 1, 0600);
  bool timed_out = FAILS_WITH(semtimedop(set, &(struct sembuf){.sem_op = -1}, 1, TIMEOUT), EAGAIN);
  semctl(set, 0, IPC_RMID);
  return timed_out;
}

/* Containers forbid the next two. */
static bool in_io_getevents(void) {
  aio_context_t context = 0;
  if (syscall(SYS_io_setup, 1, &context) != 0) return in_poll();
  return syscall(SYS_io_getevents, context, 1L, 1L, &(struct io_event){0}, TIMEOUT) == 0;
}

static bool in_io_uring_enter(void) {
  long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
  if (ring < 0) return in_poll();
  struct io_uring_getevents_arg wait = {.ts = (uintptr_t)TIMEOUT};
  return FAILS_WITH(syscall(SYS_io_uring_enter, ring, 0, 1,
                            IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait, sizeof wait),
                    ETIME);
}

struct wait {
  const char *name;
  bool (*run)(void);
  pthread_t thread;
};

#define WAIT(function)                                                                             \
  { .name = #function, .run = (function) }

static void expect_of(const struct wait *wait, bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", wait->name, strerror(errno));
  unexpected(what, __FILE__, __LINE__);
}

/* A busy machine can make any one attempt late. A timeout that each pause renewed would never end.
 */
static void *time_out(void *argument) {
  const struct wait *wait = argument;
  uint64_t took = UINT64_MAX;
  for (int attempt = 0; took > NS_PER_MS * TIMEOUT_MS * 2; attempt++) {
    expect_of(wait, attempt < ATTEMPTS, "a timeout to be late by at most its length");
    uint64_t start = clock_now_ns();
    expect_of(wait, wait->run(), "a timeout");
    took = clock_now_ns() - start;
    /* The kernel counts some timeouts in ticks, of which the first may be almost over. */
    expect_of(wait, took >= NS_PER_MS * (TIMEOUT_MS - 10), "a timeout not to end early");
  }
  return NULL;
}

static void time_out_all(struct wait *waits, size_t count) {
  for (size_t i = 0; i < count; i++) waits[i].thread = start_thread(time_out, &waits[i]);
  for (size_t i = 0; i < count; i++) join_thread(waits[i].thread);
}

static void timeouts(void) {
  struct wait waits[] = {WAIT(in_nanosleep),      WAIT(in_nanosleep_with_rest),
                         WAIT(in_absolute_sleep), WAIT(in_poll),
                         WAIT(in_ppoll),          WAIT(in_select),
                         WAIT(in_pselect),        WAIT(in_recv),
                         WAIT(in_read),           WAIT(in_send),
                         WAIT(in_accept),         WAIT(in_terminal_read),
                         WAIT(in_futex),          WAIT(in_sem_timedwait),
                         WAIT(in_cond_timedwait), WAIT(in_epoll_wait),
                         WAIT(in_epoll_pwait),    WAIT(in_sigtimedwait),
                         WAIT(in_semtimedop)};
  start_storm();
  time_out_all(waits, COUNT_OF(waits));
  end_storm();
}

/* Threads are still stopped while these are in use, though nothing may be reclaimed. */
static void asynchronous_io(void) {
  struct wait waits[] = {WAIT(in_io_getevents), WAIT(in_io_uring_enter)};
  EXPECT(reclaims());
  start_storm();
  time_out_all(waits, COUNT_OF(waits));
}

static int pipe_ends[2], socket_ends[2], queue;
static sem_t posted;
static pid_t child;
static atomic_bool is_time;

struct message {
  long type;
  char byte;
};

/* Each of these is true if its call ended by what `untimed` does at last. */

static bool for_pipe(void) { return read(pipe_ends[0], &(char){0}, 1) == 1; }
static bool for_socket(void) { return recv(socket_ends[0], &(char){0}, 1, 0) == 1; }
static bool for_semaphore(void) { return sem_wait(&posted) == 0; }
static bool for_message(void) { return msgrcv(queue, &(struct message){0}, 1, 0, 0) == 1; }
static bool for_child(void) { return wait(NULL) == child; }
static bool for_input(void) {
  return poll(&(struct pollfd){socket_ends[1], POLLIN, 0}, 1, -1) == 1;
}
static bool for_handler(void) { return FAILS_WITH(pause(), EINTR); }
static bool for_long(void) { return sleep(1000) > 0; }

static bool for_suspension(void) {
  sigset_t mask = only(SIGUSR2);
  return FAILS_WITH(sigsuspend(&mask), EINTR);
}

static bool for_signal(void) {
  sigset_t set = only(SIGUSR2);
  return sigwaitinfo(&set, NULL) == SIGUSR2;
}

static void *wait_until_it_is_time(void *argument) {
  const struct wait *wait = argument;
  expect_of(wait, wait->run() && is_time, "a wait to last until its event");
  return NULL;
}

static void ignore(int signal) { (void)signal; }

static void untimed(void) {
  enum { ENDED_BY_HANDLER = 3 };
  struct wait waits[] = {WAIT(for_handler), WAIT(for_long),   WAIT(for_suspension), WAIT(for_pipe),
                         WAIT(for_socket),  WAIT(for_signal), WAIT(for_semaphore),  WAIT(for_child),
                         WAIT(for_input),   WAIT(for_message)};
  sigset_t awaited = only(SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &awaited, NULL);
  signal(SIGUSR1, ignore);
  EXPECT(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
  sem_init(&posted, 0, 0);
  queue = msgget(IPC_PRIVATE, 0600);
  child = fork();
  if (child == 0) _exit(close(pipe_ends[1]) == 0 && for_pipe());
  for (size_t i = 0; i < COUNT_OF(waits); i++)
    waits[i].thread = start_thread(wait_until_it_is_time, &waits[i]);
  collect_times(100);
  EXPECT(reclaims());

  is_time = true;
  EXPECT(write(pipe_ends[1], "ab", 2) == 2 && sem_post(&posted) == 0);
  EXPECT(write(socket_ends[0], "a", 1) == 1 && write(socket_ends[1], "a", 1) == 1);
  EXPECT(msgsnd(queue, &(struct message){.type = 1}, 1, 0) == 0 && kill(getpid(), SIGUSR2) == 0);
  for (size_t i = 0; i < COUNT_OF(waits); i++) {
    /* The thread may not have been back in its call when the handler ran. */
    for (; pthread_tryjoin_np(waits[i].thread, NULL) != 0; nap(1000))
      if (i < ENDED_BY_HANDLER) pthread_kill(waits[i].thread, SIGUSR1);
  }
  msgctl(queue, IPC_RMID, NULL);
}

static atomic_int cleanups;

static void clean_up(void *unused) {
  (void)unused;
  cleanups++;
}

static void *wait_to_be_cancelled(void *writes) {
  static char bytes[MIB];
  pthread_cleanup_push(clean_up, NULL);
  if (writes)
    EXPECT(write(pipe_ends[1], bytes, sizeof bytes) < 0);
  else
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, INT32_MAX);
  pthread_cleanup_pop(false);
  return NULL;
}

/* A pause leaves both calls in the stub, which the unwinder then has to get through. */
static void cancellation(void) {
  EXPECT(pipe(pipe_ends) == 0);
  pthread_t threads[] = {start_thread(wait_to_be_cancelled, NULL),
                         start_thread(wait_to_be_cancelled, "writes")};
  start_storm();
  await_pauses(30);
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    EXPECT(pthread_cancel(threads[i]) == 0 && join_thread(threads[i]) == PTHREAD_CANCELED);
  EXPECT(cleanups == COUNT_OF(threads));
  end_storm();
}

SCENARIO_MAIN(SCENARIO(timeouts), SCENARIO(asynchronous_io), SCENARIO(untimed),
              SCENARIO(cancellation))
