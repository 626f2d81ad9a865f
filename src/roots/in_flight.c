#include "roots/in_flight.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>

#include "os/seccomp.h"
#include "os/syscall.h"
#include "roots/list.h"
#include "roots/loopback.h"
#include "world/descriptor.h"

static const char unreadable[] = "data waiting in a pipe or socket could not be examined";

/* A pipe of our own, into which tee copies. */
static int scratch[2] = {-1, -1};

static int waiting_bytes(int descriptor) {
  int count = 0;
  SYSCALL(ioctl, descriptor, FIONREAD, &count);
  return count;
}

/* It must have as many buffers as the source, however little each holds. */
static bool prepare_scratch(int source) {
  if (scratch[0] < 0 && SYSCALL(pipe2, scratch, O_CLOEXEC | O_NONBLOCK) != 0) return false;
  long capacity = SYSCALL(fcntl, source, F_GETPIPE_SZ);
  return capacity <= SYSCALL(fcntl, scratch[1], F_GETPIPE_SZ) ||
         SYSCALL(fcntl, scratch[1], F_SETPIPE_SZ, capacity) >= capacity;
}

static bool copy_pipe(int descriptor) {
  if (SECCOMP_ANY_LETHAL(SYS_pipe2, SYS_tee) || !prepare_scratch(descriptor)) return false;
  long count = SYSCALL(tee, descriptor, scratch[1], INT32_MAX, SPLICE_F_NONBLOCK);
  /* Another process may have read it all. */
  if (count <= 0) return count == 0 || count == -EAGAIN;
  char *copy = root_list_add_copy((size_t)count, ROOT_KERNEL);
  for (long done = 0, got; done < count; done += got)
    if (!copy || (got = SYSCALL(read, scratch[0], copy + done, count - done)) <= 0) return false;
  return true;
}

void in_flight_add_pipe(int descriptor) {
  if (waiting_bytes(descriptor) <= 0) return;
  long flags = SYSCALL(fcntl, descriptor, F_GETFL);
  if ((flags & O_ACCMODE) != O_WRONLY && !copy_pipe(descriptor)) root_list_doubt(unreadable);
}

void in_flight_finish(void) {
  if (loopback_has_unsent_bytes())
    root_list_doubt("the program has written bytes to itself that TCP has not yet sent");
  for (size_t i = 0; i < COUNT_OF(scratch); i++) {
    if (scratch[i] >= 0) SYSCALL(close, scratch[i]);
    scratch[i] = -1;
  }
}

static bool set_peek_offset(int descriptor, int offset) {
  return SYSCALL(setsockopt, descriptor, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof offset) == 0;
}

/* With an offset set, each peek goes on where the last one ended, across messages too. Copies are
 * padded to whole words, so each begins with the end of the one before. */
static bool peek(int descriptor, long bytes) {
  enum { OVERLAP = sizeof(uintptr_t), PIECE = 16 * KIB };
  /* A message may be empty, and so may seem the end of a socket that was shut down. */
  enum { MOST_EMPTY_MESSAGES = 4096 };
  char piece[OVERLAP + PIECE];
  memset(piece, 0, OVERLAP);
  for (size_t empty = 0; bytes > 0 && empty < MOST_EMPTY_MESSAGES;) {
    long got = SYSCALL(recvfrom, descriptor, piece + OVERLAP, PIECE, MSG_PEEK | MSG_DONTWAIT);
    if (got < 0) return got == -EAGAIN;
    empty += got == 0;
    bytes -= got;
    char *copy = got ? root_list_add_copy(OVERLAP + (size_t)got, ROOT_KERNEL) : NULL;
    if (copy) memcpy(copy, piece, OVERLAP + (size_t)got);
    memmove(piece, piece + got, OVERLAP);
  }
  return true;
}

static bool copy_socket(int descriptor, bool has_error) {
  int type = socket_option(descriptor, SO_TYPE);
  /* For datagrams the kernel counts only the first. */
  long bytes = type == SOCK_DGRAM ? INT32_MAX : waiting_bytes(descriptor);
  if (bytes <= 0) return true;
  /* Peeking would take a pending error away from the program; only a stream gives its data first.
   */
  if (has_error && type != SOCK_STREAM) return false;
  int programs_offset = socket_option(descriptor, SO_PEEK_OFF);
  if (SECCOMP_ANY_LETHAL(SYS_setsockopt, SYS_recvfrom) || !set_peek_offset(descriptor, 0))
    return false;
  bool is_copied = peek(descriptor, bytes);
  set_peek_offset(descriptor, programs_offset);
  return is_copied;
}

static bool examine_local_socket(int descriptor) {
  struct pollfd events = {descriptor, POLLIN, 0};
  if (SYSCALL(ppoll, &events, 1, &(struct timespec){0}) == 0 || !(events.revents & POLLIN))
    return true;
  return socket_option(descriptor, SO_ACCEPTCONN) == 1 ||
         copy_socket(descriptor, events.revents & POLLERR);
}

/* One peek gives all that TCP has received. Only from Linux 6.9 can the program set an offset. */
static bool examine_ip_socket(int descriptor) {
  if (socket_option(descriptor, SO_PROTOCOL) != IPPROTO_TCP) return true;
  if (SECCOMP_ANY_LETHAL(SYS_getpeername, SYS_getsockname, SYS_recvfrom))
    return waiting_bytes(descriptor) <= 0;
  int bytes = loopback_note(descriptor) ? waiting_bytes(descriptor) : 0;
  if (bytes <= 0) return true;
  if (socket_option(descriptor, SO_PEEK_OFF) >= 0) return copy_socket(descriptor, false);
  char *copy = root_list_add_copy((size_t)bytes, ROOT_KERNEL);
  if (!copy) return false;
  long got =
      SYSCALL(recvfrom, descriptor, memset(copy, 0, (size_t)bytes), bytes, MSG_PEEK | MSG_DONTWAIT);
  return got >= 0 || got == -EAGAIN;
}

static bool examine_socket(int descriptor) {
  if (SECCOMP_ANY_LETHAL(SYS_ppoll, SYS_getsockopt)) return waiting_bytes(descriptor) <= 0;
  int domain = socket_option(descriptor, SO_DOMAIN);
  if (domain == AF_UNIX) return examine_local_socket(descriptor);
  return (domain != AF_INET && domain != AF_INET6) || examine_ip_socket(descriptor);
}

void in_flight_add_socket(int descriptor) {
  if (!examine_socket(descriptor)) root_list_doubt(unreadable);
}
