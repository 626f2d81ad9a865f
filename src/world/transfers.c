#include "world/transfers.h"

#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "world/descriptor.h"
#include "world/program_memory.h"
#include "world/waits.h"

/* The kernel moves no more in one call (MAX_RW_COUNT). */
#define MOST_BYTES 0x7ffff000L

/* With these a short count is natural, or a second call would not continue the first. */
#define UNCONTINUABLE_FLAGS                                                                        \
  (MSG_DONTWAIT | MSG_OOB | MSG_PEEK | MSG_TRUNC | MSG_ERRQUEUE | MSG_ZEROCOPY)

enum { VECTORS_PER_READ = 8 };

/* How to make a call that moves more of the same data. */
struct channel {
  long descriptor;
  bool sending;
  bool is_socket;
  long flags;
};

static struct call buffer_call(const struct channel *channel, long start, long bytes) {
  long number = channel->sending ? SYS_write : SYS_read;
  if (channel->is_socket) number = channel->sending ? SYS_sendto : SYS_recvfrom;
  return (struct call){number, {channel->descriptor, start, bytes, channel->flags}};
}

/* Control data and an address belong with the first byte, and are left out. */
static struct call vector_call(struct plan *plan, const struct channel *channel, long vectors,
                               long count) {
  if (!channel->is_socket)
    return (struct call){channel->sending ? SYS_writev : SYS_readv,
                         {channel->descriptor, vectors, count}};
  plan->frame.message =
      (struct msghdr){.msg_iov = (struct iovec *)vectors, .msg_iovlen = (size_t)count};
  return (struct call){channel->sending ? SYS_sendmsg : SYS_recvmsg,
                       {channel->descriptor, PLACE_OF(plan, message), channel->flags}};
}

static long bytes_left(const struct plan *plan, long total) {
  return (long)excess(min_size((size_t)total, MOST_BYTES), (size_t)plan->frame.done);
}

static bool rest_of_buffer(struct plan *plan, const struct channel *channel) {
  const long *arguments = plan->frame.original.arguments;
  long left = bytes_left(plan, arguments[2]);
  plan->frame.second = buffer_call(channel, arguments[1] + plan->frame.done, left);
  return left > 0;
}

/* The program's array cannot be changed, so the rest of a begun element takes a leg of its own. */
static bool rest_of_vectors(struct plan *plan, const struct channel *channel, long vectors,
                            long count) {
  struct iovec batch[VECTORS_PER_READ];
  size_t skipped = (size_t)plan->frame.done;
  if (skipped >= MOST_BYTES) return false;
  for (size_t i = 0; count > 0; i++, count--, vectors += (long)sizeof *batch) {
    if (i % VECTORS_PER_READ == 0 &&
        !program_read(batch, (uintptr_t)vectors,
                      min_size((size_t)count, VECTORS_PER_READ) * sizeof *batch))
      return false;
    struct iovec element = batch[i % VECTORS_PER_READ];
    if (skipped >= element.iov_len) {
      skipped -= element.iov_len;
      continue;
    }
    long left = (long)(element.iov_len - skipped);
    plan->frame.second = buffer_call(channel, (long)element.iov_base + (long)skipped, left);
    if (count == 1) return true;
    plan->first = plan->frame.second;
    plan->frame.first_complete = plan->frame.first_credit = left;
    plan->frame.first_if_zero = 0;
    plan->frame.second = vector_call(plan, channel, vectors + (long)sizeof *batch, count - 1);
    return true;
  }
  return false;
}

static bool rest_of_message(struct plan *plan, const struct channel *channel) {
  struct msghdr message;
  if (!program_read(&message, (uintptr_t)plan->frame.original.arguments[1], sizeof message))
    return false;
  /* Descriptors that came with the later bytes would be lost. */
  if (!channel->sending && message.msg_control) return false;
  return rest_of_vectors(plan, channel, (long)message.msg_iov, (long)message.msg_iovlen);
}

/* The kernel has advanced the offset, wherever it is kept. */
static bool rest_of_file(struct plan *plan) {
  long *count = &plan->frame.second.arguments[3];
  *count = bytes_left(plan, *count);
  return *count > 0;
}

/* sendmmsg and recvmmsg count datagrams. */
static bool rest_of_datagrams(struct plan *plan) {
  long *arguments = plan->frame.second.arguments;
  long count = (long)min_size((unsigned)arguments[2], UIO_MAXIOV);
  arguments[1] += plan->frame.done * (long)sizeof(struct mmsghdr);
  arguments[2] = count - plan->frame.done;
  return arguments[2] > 0;
}

static bool plan_legs(struct plan *plan, const struct channel *channel) {
  const struct call *call = &plan->frame.original;
  switch (call->number) {
  case SYS_readv:
  case SYS_writev:
    return rest_of_vectors(plan, channel, call->arguments[1], call->arguments[2]);
  case SYS_recvmsg:
  case SYS_sendmsg:
    return rest_of_message(plan, channel);
  case SYS_recvmmsg:
  case SYS_sendmmsg:
    return rest_of_datagrams(plan);
  case SYS_sendfile:
    return rest_of_file(plan);
  default:
    return rest_of_buffer(plan, channel);
  }
}

static bool socket_moves_everything(long number, struct channel *channel) {
  bool is_stream = socket_option(channel->descriptor, SO_TYPE) == SOCK_STREAM;
  if (channel->flags & UNCONTINUABLE_FLAGS) return false;
  if (number == SYS_sendmmsg) return !is_stream;
  if (number == SYS_recvmmsg) return !(channel->flags & MSG_WAITFORONE);
  /* Had the peer gone after the first byte, the original call would have raised no SIGPIPE. */
  if (channel->sending) channel->flags = (channel->flags & ~MSG_FASTOPEN) | MSG_NOSIGNAL;
  return is_stream && (channel->sending || channel->flags & MSG_WAITALL);
}

/* False unless this call, on this file, goes on until it has moved everything. */
static bool open_channel(const struct call *call, struct channel *channel) {
  long number = call->number;
  *channel = (struct channel){.descriptor = call->arguments[0]};
  switch (number) {
  case SYS_read:
  case SYS_readv:
  case SYS_pread64:
    return descriptor_kind(channel->descriptor) == FILE_GENERATOR;
  case SYS_write:
  case SYS_writev:
  case SYS_sendfile:
    break;
  case SYS_sendmsg:
  case SYS_recvmsg:
    channel->flags = (int)call->arguments[2];
    break;
  case SYS_sendto:
  case SYS_recvfrom:
  case SYS_sendmmsg:
  case SYS_recvmmsg:
    channel->flags = (int)call->arguments[3];
    break;
  default:
    return false;
  }
  channel->sending = number != SYS_recvmsg && number != SYS_recvfrom && number != SYS_recvmmsg;
  if (!descriptor_blocks(channel->descriptor)) return false;
  enum file_kind kind = descriptor_kind(channel->descriptor);
  channel->is_socket = kind == FILE_SOCKET;
  if (channel->is_socket) return socket_moves_everything(number, channel);
  /* Only sendfile stops at a signal on its way to a file, and it never waits for room in a pipe. */
  if (number == SYS_sendfile) return kind == FILE_REGULAR;
  return kind == FILE_PIPE || kind == FILE_TERMINAL;
}

/* An interrupted recvmmsg leaves its reason on the socket, where the next call would find it. */
static bool take_back_interruption(const struct plan *plan, const struct channel *channel) {
  return plan->frame.original.number != SYS_recvmmsg || plan->result < 0 ||
         result_is_interruption(-socket_option(channel->descriptor, SO_ERROR));
}

static enum course heed_socket_timeout(struct plan *plan, const struct channel *channel) {
  uint64_t timeout =
      socket_timeout(channel->descriptor, channel->sending ? SO_SNDTIMEO : SO_RCVTIMEO);
  if (!timeout) return RUN_LEGS;
  /* These give each piece the whole timeout; others give it to the call. */
  bool renews = plan->frame.original.number == SYS_recvmmsg ||
                (channel->sending && socket_option(channel->descriptor, SO_DOMAIN) == AF_UNIX);
  if (renews && plan->result > 0) plan->frame.deadline = 0;
  uint64_t left = plan_time_left(plan, timeout);
  plan->result = 0;
  if (!left) return END_WITH_RESULT;
  if (plan->first.number == CALL_UNKNOWN)
    plan_readiness(plan, channel->sending ? POLLOUT : POLLIN, left, 0);
  return RUN_LEGS;
}

enum course plan_transfer(struct plan *plan) {
  struct stub_frame *frame = &plan->frame;
  if (frame->original.number == SYS_getrandom) {
    frame->second.arguments[0] += frame->done;
    frame->second.arguments[1] = bytes_left(plan, frame->original.arguments[1]);
    bool may_run_dry = frame->original.arguments[2] & GRND_RANDOM;
    return frame->second.arguments[1] > 0 && !may_run_dry ? RUN_LEGS : LEAVE_ALONE;
  }
  struct channel channel;
  if (!open_channel(&frame->original, &channel) || !plan_legs(plan, &channel) ||
      !take_back_interruption(plan, &channel))
    return LEAVE_ALONE;
  return channel.is_socket ? heed_socket_timeout(plan, &channel) : RUN_LEGS;
}
