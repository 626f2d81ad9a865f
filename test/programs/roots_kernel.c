/* The only pointer to a block is with the kernel. */
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/syscall.h>
#include <time.h>

#include "survivor.h"

static int epoll, watched;

static void put_in_epoll(char *block) {
  watched = eventfd(1, 0);
  EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, watched, &(struct epoll_event){EPOLLIN, {block}}) == 0);
  /* The entry outlives the descriptor that it was made with. */
  int copy = dup(watched);
  close(watched);
  watched = copy;
}

static char *take_from_epoll(void) {
  struct epoll_event event;
  EXPECT(epoll_wait(epoll, &event, 1, 0) == 1 && close(watched) == 0);
  return event.data.ptr;
}

static void epoll_data(void) {
  epoll = epoll_create1(0);
  check_holder(put_in_epoll, take_from_epoll);
}

static void put_in_eventfd(char *block) {
  watched = eventfd(0, 0);
  EXPECT(eventfd_write(watched, (uintptr_t)block) == 0);
}

static char *take_from_eventfd(void) {
  eventfd_t count = 0;
  EXPECT(eventfd_read(watched, &count) == 0);
  return (char *)count;
}

static void eventfd_count(void) { check_holder(put_in_eventfd, take_from_eventfd); }

static sigset_t blocked;

static void block_signal(int number) {
  sigemptyset(&blocked);
  sigaddset(&blocked, number);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
}

static char *take_from_signal(void) {
  siginfo_t info;
  EXPECT(sigwaitinfo(&blocked, &info) > 0);
  return info.si_value.sival_ptr;
}

static timer_t timer;

static void put_in_timer(char *block) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
  event.sigev_value.sival_ptr = block;
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

static char *take_from_timer(void) {
  EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
  char *block = take_from_signal();
  EXPECT(timer_delete(timer) == 0);
  return block;
}

static void timer_value(void) {
  NEEDS(access("/proc/self/timers", F_OK) == 0);
  block_signal(SIGALRM);
  check_holder(put_in_timer, take_from_timer);
}

static void reclaim_or_decline(void) { try_to_reclaim(); }
static void expect_decline(void) { EXPECT(!try_to_reclaim()); }

static int queued;

static void put_in_signal(char *block) {
  EXPECT(sigqueue(getpid(), queued, (union sigval){.sival_ptr = block}) == 0);
}

/* Only ptrace can read the value. */
static void queued_signals(void) {
  const int numbers[] = {SIGRTMIN, SIGUSR1, SIGALRM, SIGIO};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    block_signal(queued = numbers[i]);
    check_holder_with((struct holder){put_in_signal, take_from_signal}, reclaim_or_decline);
  }
  reclaim();
}

static void *idle(void *unused) {
  pause();
  return unused;
}

/* Without ptrace, the other thread is then stopped by a signal. */
static void queued_signals_among_threads(void) {
  pthread_t thread;
  sigset_t all;
  sigfillset(&all);
  EXPECT(sigprocmask(SIG_BLOCK, &all, NULL) == 0 && pthread_create(&thread, NULL, idle, NULL) == 0);
  queued_signals();
}

static mqd_t posix_queue;

static void put_in_posix_queue(char *block) {
  EXPECT(mq_send(posix_queue, (char *)&block, sizeof block, 0) == 0);
}

static char *take_from_posix_queue(void) {
  char *block = NULL;
  EXPECT(mq_receive(posix_queue, (char *)&block, sizeof block, NULL) == sizeof block);
  return block;
}

static void posix_message_queue(void) {
  char name[32];
  snprintf(name, sizeof name, "/gleaner-test-%d", getpid());
  posix_queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                        &(struct mq_attr){.mq_maxmsg = 2, .mq_msgsize = sizeof(char *)});
  NEEDS(posix_queue >= 0);
  mq_unlink(name);
  check_holder_with((struct holder){put_in_posix_queue, take_from_posix_queue}, expect_decline);
  reclaim();
}

static int queue;

struct message {
  long type;
  char *block;
};

static void put_in_queue(char *block) {
  EXPECT(msgsnd(queue, &(struct message){1, NULL}, sizeof block, 0) == 0);
  EXPECT(msgsnd(queue, &(struct message){2, block}, sizeof block, 0) == 0);
}

static char *take_from_queue(void) {
  struct message message;
  for (int i = 0; i < 2; i++)
    EXPECT(msgrcv(queue, &message, sizeof message.block, 0, IPC_NOWAIT) == sizeof message.block);
  return message.block;
}

/* The caller removes the queue, which would outlast a failure here. */
static void system_v_message_queue(void) {
  queue = (int)scenario_numbers[0];
  check_holder_with((struct holder){put_in_queue, take_from_queue}, reclaim_or_decline);
  reclaim();
}

static void expect_decline_until(void (*finish)(void)) {
  hide_survivor();
  expect_decline();
  expect_survived();
  finish();
  reclaim();
}

static int descriptor;
static void *ring;
static aio_context_t context;

static void close_descriptor(void) { close(descriptor); }
static void unmap_ring(void) { munmap(ring, PAGE); }
static void destroy_context(void) { syscall(SYS_io_destroy, context); }

static void open_ring(void) {
  descriptor = (int)syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
  NEEDS(descriptor >= 0);
}

/* Known by its descriptor, and by its mapping alone. */
static void io_uring(void) {
  open_ring();
  expect_decline_until(close_descriptor);
  open_ring();
  ring = map_pages(PAGE, MAP_SHARED, descriptor);
  close(descriptor);
  expect_decline_until(unmap_ring);
}

static void kernel_aio(void) {
  NEEDS(syscall(SYS_io_setup, 4, &context) == 0);
  expect_decline_until(destroy_context);
}

/* A read of a page that the program serves itself would wait for a stopped thread. */
static void user_faults(void) {
  descriptor = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
  NEEDS(descriptor >= 0 &&
        ioctl(descriptor, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
  ring = aligned_alloc(PAGE, 16L * PAGE);
  EXPECT(madvise(ring, 16L * PAGE, MADV_DONTNEED) == 0);
  struct uffdio_register request = {{(uintptr_t)ring, 16L * PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
  EXPECT(ioctl(descriptor, UFFDIO_REGISTER, &request) == 0);
  expect_decline_until(close_descriptor);
}

SCENARIO_MAIN(SCENARIO(epoll_data), SCENARIO(eventfd_count), SCENARIO(timer_value),
              SCENARIO(queued_signals), SCENARIO(queued_signals_among_threads),
              SCENARIO(posix_message_queue), SCENARIO(system_v_message_queue), SCENARIO(io_uring),
              SCENARIO(kernel_aio), SCENARIO(user_faults))
