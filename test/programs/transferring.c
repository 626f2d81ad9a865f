/* Calls that move all their data unless a signal interrupts them, while another thread collects. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "pausing.h"

#define TOTAL MIB
#define PIECE (64 * KIB)

static char sent[TOTAL], received[TOTAL];
static int ends[2]; /* Read from the first. */

/* Uneven, so that pauses fall both within and between elements. */
#define VECTORS(bytes)                                                                             \
  ((struct iovec[]){{(bytes), PIECE},                                                              \
                    {(bytes) + PIECE, 0},                                                          \
                    {(bytes) + PIECE, 500001},                                                     \
                    {(bytes) + PIECE + 500001, TOTAL - PIECE - 500001}})
#define MESSAGE(bytes) (&(struct msghdr){.msg_iov = VECTORS(bytes), .msg_iovlen = 4})

static ssize_t by_write(void) { return write(ends[1], sent, TOTAL); }
static ssize_t by_writev(void) { return writev(ends[1], VECTORS(sent), 4); }
static ssize_t by_send(void) { return send(ends[1], sent, TOTAL, 0); }
static ssize_t by_sendmsg(void) { return sendmsg(ends[1], MESSAGE(sent), 0); }
static ssize_t by_recv(void) { return recv(ends[0], received, TOTAL, MSG_WAITALL); }
static ssize_t by_recvmsg(void) { return recvmsg(ends[0], MESSAGE(received), MSG_WAITALL); }

static ssize_t by_sendfile(void) {
  int file = memfd_create("sent", 0);
  EXPECT(write(file, sent, TOTAL) == TOTAL);
  return sendfile(ends[1], file, &(off_t){0}, TOTAL);
}

static void *read_slowly(void *unused) {
  for (size_t done = 0; done < TOTAL; await_pauses(1)) {
    ssize_t got = read(ends[0], received + done, PIECE);
    EXPECT(got > 0);
    done += (size_t)got;
  }
  return unused;
}

static void *write_slowly(void *unused) {
  for (size_t done = 0; done < TOTAL; done += PIECE, await_pauses(1))
    EXPECT(write(ends[1], sent + done, PIECE) == PIECE);
  return unused;
}

static void open_pipe(void) { EXPECT(pipe(ends) == 0); }
static void open_sockets(void) { EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0); }

static void open_loopback(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
  EXPECT(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
  ends[1] = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){PIECE}, sizeof(int)) == 0);
  EXPECT(connect(ends[1], (struct sockaddr *)&address, size) == 0);
  ends[0] = accept(listener, NULL, NULL);
}

static void transfer(void (*open_ends)(void), ssize_t (*whole)(void), void *(*other_end)(void *)) {
  memset(received, 0, TOTAL);
  open_ends();
  pthread_t thread = start_thread(other_end, NULL);
  EXPECT(whole() == TOTAL);
  join_thread(thread);
  EXPECT(memcmp(sent, received, TOTAL) == 0);
  EXPECT(close(ends[1]) == 0 && read(ends[0], received, 1) == 0 && close(ends[0]) == 0);
}

static void whole_transfers(void) {
  unsigned seed = 1;
  for (size_t i = 0; i < TOTAL; i++) sent[i] = (char)rand_r(&seed);
  start_storm();
  transfer(open_pipe, by_write, read_slowly);
  transfer(open_pipe, by_writev, read_slowly);
  transfer(open_sockets, by_send, read_slowly);
  transfer(open_sockets, by_sendmsg, read_slowly);
  transfer(open_sockets, by_recv, write_slowly);
  transfer(open_sockets, by_recvmsg, write_slowly);
  transfer(open_loopback, by_writev, read_slowly);
  transfer(open_loopback, by_sendfile, read_slowly);
  transfer(open_loopback, by_recv, write_slowly);
  int zeros = open("/dev/zero", O_RDONLY);
  for (unsigned enough = storm.pauses + 20; storm.pauses < enough;)
    EXPECT(getrandom(received, TOTAL, 0) == TOTAL && read(zeros, received, TOTAL) == TOTAL);
  end_storm();
}

static void *hang_up(void *unused) {
  await_pauses(10);
  EXPECT(write(ends[1], sent, 10) == 10);
  await_pauses(10);
  close(ends[1]);
  return unused;
}

/* What would have been short without a pause still is. */
static void short_transfers(void) {
  start_storm();
  open_sockets();
  pthread_t thread = start_thread(hang_up, NULL);
  EXPECT(by_recv() == 10);
  join_thread(thread);

  open_sockets();
  struct timeval timeout = {.tv_usec = 50000};
  EXPECT(setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0);
  ssize_t count = by_send();
  EXPECT(count > 0 && count < (ssize_t)TOTAL);
  EXPECT(recv(ends[0], received, TOTAL, MSG_DONTWAIT) == count);
  end_storm();
}

SCENARIO_MAIN(SCENARIO(whole_transfers), SCENARIO(short_transfers))
