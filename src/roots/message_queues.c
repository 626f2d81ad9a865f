#include "roots/message_queues.h"

#include <fcntl.h>
#include <mqueue.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/msg.h>

#include "os/seccomp.h"
#include "roots/list.h"

/* The size that the kernel gives every POSIX queue (FILENT_SIZE in ipc/mqueue.c). */
enum { POSIX_QUEUE_FILE_BYTES = 80 };

/* A longer message needs a raised kernel.msgmax. Copying is quadratic in the number of messages. */
enum { MOST_QUEUES = 256, LONGEST_MESSAGE = 8 * KIB, MOST_MESSAGES = 2048 };

static const char unreadable[] = "a message queue holds messages that cannot be examined";

/* Identifiers plus one; zero is a vacancy. */
static _Atomic unsigned queues[MOST_QUEUES];
static _Atomic bool has_overflowed;

void message_queues_examine_file(int descriptor, const struct stat *status) {
  struct mq_attr attributes = {0};
  /* A filter that forbids this call leaves the program no use for a queue. */
  if (status->st_size != POSIX_QUEUE_FILE_BYTES ||
      SYSCALL_IF_SAFE(mq_getsetattr, descriptor, NULL, &attributes) != 0)
    return;
  if (attributes.mq_curmsgs && (SYSCALL(fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_WRONLY)
    root_list_doubt(unreadable);
}

void message_queues_note(int queue) {
  if (queue < 0) return;
  unsigned entry = (unsigned)queue + 1;
  for (size_t i = 0; i < MOST_QUEUES; i++) {
    unsigned seen = queues[i];
    if (!seen && atomic_compare_exchange_strong(&queues[i], &seen, entry)) return;
    if (seen == entry) return;
  }
  has_overflowed = true;
}

/* Newest first: as another process takes messages, the others move towards the front. */
static bool copy_messages(int queue, size_t count) {
  struct {
    long type;
    char text[LONGEST_MESSAGE];
  } message;
  while (count--) {
    long size =
        SYSCALL_IF_SAFE(msgrcv, queue, &message, LONGEST_MESSAGE, count, MSG_COPY | IPC_NOWAIT);
    if (size == -ENOMSG) continue;
    if (size < 0) return false;
    /* The type can be an address too. */
    size_t bytes = sizeof message.type + (size_t)size;
    void *copy = root_list_add_copy(bytes, ROOT_KERNEL);
    if (copy) memcpy(copy, &message, bytes);
  }
  return true;
}

void message_queues_add_roots(void) {
  if (has_overflowed) root_list_doubt("the program has sent to too many message queues");
  for (size_t i = 0; i < MOST_QUEUES; i++) {
    if (!queues[i]) continue;
    int queue = (int)(queues[i] - 1);
    struct msqid_ds status = {0};
    long result = SYSCALL_IF_SAFE(msgctl, queue, IPC_STAT, &status);
    if (result == -EINVAL || result == -EIDRM) queues[i] = 0;
    /* The program cannot receive from such a queue either. */
    if (!queues[i] || result == -EACCES) continue;
    if (result != 0 || status.msg_qnum > MOST_MESSAGES || !copy_messages(queue, status.msg_qnum))
      root_list_doubt(unreadable);
  }
}
