/* The only pointer to a block has been written to a pipe or socket, and not yet read. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "survivor.h"

static int ends[2];

/* Written first, as a message of its own. */
static size_t preamble_bytes;
static char preamble[60000];

static void put_in_channel(char *block) {
  EXPECT(write(ends[1], preamble, preamble_bytes) == (ssize_t)preamble_bytes);
  EXPECT(write(ends[1], &block, sizeof block) == sizeof block);
}

static bool keeps_empty_messages;

static char *take_from_channel(void) {
  if (!preamble_bytes && keeps_empty_messages) EXPECT(read(ends[0], preamble, 1) == 0);
  for (ssize_t left = (ssize_t)preamble_bytes, got; left > 0; left -= got)
    EXPECT((got = read(ends[0], preamble, (size_t)left)) > 0);
  char *block = NULL;
  EXPECT(read(ends[0], &block, sizeof block) == sizeof block);
  EXPECT(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) == 0);
  return block;
}

static void put_and_await(char *block) {
  put_in_channel(block);
  EXPECT(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1) == 1);
}

/* The third length puts the pointer across two of the pieces in which a socket is read. */
static void check_channel(size_t longest) {
  const size_t lengths[] = {0, 3, 16 * KIB - 3, sizeof preamble};
  for (size_t i = 0; i < COUNT_OF(lengths) && lengths[i] <= longest; i++) {
    preamble_bytes = lengths[i];
    check_holder(put_and_await, take_from_channel);
  }
}

static void pipes(void) {
  EXPECT(pipe(ends) == 0);
  check_channel(SIZE_MAX);
  EXPECT(pipe2(ends, O_DIRECT) == 0);
  check_channel(SIZE_MAX);
}

/* With more buffers in use than a new pipe has. */
static void enlarged_pipe(void) {
  EXPECT(pipe(ends) == 0);
  NEEDS(fcntl(ends[0], F_SETPIPE_SZ, MIB) > 0);
  for (int i = 0; i < 10; i++) EXPECT(write(ends[1], preamble, sizeof preamble) == sizeof preamble);
  put_survivor((struct holder){.put = put_in_channel});
  reclaim();
  expect_survived();
}

static void fifo(void) {
  unlink("fifo");
  EXPECT(mkfifo("fifo", 0600) == 0);
  ends[0] = ends[1] = open("fifo", O_RDWR);
  check_channel(SIZE_MAX);
}

static void check_pair(int type) {
  EXPECT(socketpair(AF_UNIX, type, 0, ends) == 0);
  keeps_empty_messages = type != SOCK_STREAM;
  check_channel(SIZE_MAX);
  int offset = 0;
  EXPECT(getsockopt(ends[0], SOL_SOCKET, SO_PEEK_OFF, &offset, &(socklen_t){sizeof offset}) == 0);
  EXPECT(offset == -1);
}

static void stream_pair(void) { check_pair(SOCK_STREAM); }
static void datagram_pair(void) { check_pair(SOCK_DGRAM); }
static void packet_pair(void) { check_pair(SOCK_SEQPACKET); }

static void closed_sender(void) {
  const int types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET};
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    EXPECT(socketpair(AF_UNIX, types[i], 0, ends) == 0);
    put_survivor((struct holder){.put = put_in_channel});
    close(ends[1]);
    reclaim();
    expect_survived();
  }
}

static void connect_on_loopback(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  NEEDS(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
  EXPECT(listen(listener, 1) == 0);
  EXPECT(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
  ends[1] = socket(AF_INET, SOCK_STREAM, 0);
  NEEDS(connect(ends[1], (struct sockaddr *)&address, sizeof address) == 0);
  ends[0] = accept(listener, NULL, NULL);
  EXPECT(setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
}

static void loopback_tcp(void) {
  connect_on_loopback();
  check_channel(16 * KIB);
}

/* The receiver is full, so the pointer stays with the sender, where nothing can read it. */
static void unsent_tcp(void) {
  connect_on_loopback();
  EXPECT(setsockopt(ends[0], SOL_SOCKET, SO_RCVBUF, &(int){PAGE}, sizeof(int)) == 0);
  EXPECT(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){MIB}, sizeof(int)) == 0);
  for (int i = 0; i < 3; i++) EXPECT(write(ends[1], preamble, sizeof preamble) == sizeof preamble);
  put_survivor((struct holder){.put = put_in_channel});
  wipe_stack();
  EXPECT(!try_to_reclaim());
  expect_survived();
  close(ends[0]);
  close(ends[1]);
  reclaim();
}

SCENARIO_MAIN(SCENARIO(pipes), SCENARIO(enlarged_pipe), SCENARIO(fifo), SCENARIO(stream_pair),
              SCENARIO(datagram_pair), SCENARIO(packet_pair), SCENARIO(closed_sender),
              SCENARIO(loopback_tcp), SCENARIO(unsent_tcp))
