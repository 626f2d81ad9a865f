#include "os/notice.h"

#include <poll.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "os/file.h"
#include "os/process.h"
#include "os/seccomp.h"
#include "os/signal.h"
#include "os/task.h"

enum { LINE_BYTES = NOTICE_BYTES, PATIENCE_MS = 1000 };

static const char *destination = "";
static struct stat first_stderr;

void notices_start(const char *log) {
  destination = log;
  SYSCALL(newfstatat, STDERR_FILENO, "", &first_stderr, AT_EMPTY_PATH);
}

/* A write to a broken pipe, or past the limit on file size, raises a signal for this thread. One
 * to a terminal from the background may stop the process, unless SIGTTOU is blocked. */
static bool write_without_signal(int descriptor, const struct text *line) {
  if (SECCOMP_ANY_LETHAL(SYS_rt_sigprocmask, SYS_rt_sigpending, SYS_write)) return false;
  const uint64_t raised = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ);
  uint64_t mask = signals_block(raised | SIGNAL_BIT(SIGTTOU));
  uint64_t ours = raised & ~pending_signals();
  long error = file_write_all(descriptor, line->bytes, line->length);
  if (error == -EPIPE || error == -EFBIG)
    SYSCALL_IF_SAFE(rt_sigtimedwait, &ours, NULL, &(struct timespec){0}, sizeof ours);
  signals_set_mask(mask);
  return error == 0;
}

bool notices_can_use(int descriptor) {
  struct stat now = {0};
  return SYSCALL_IF_SAFE(newfstatat, descriptor, "", &now, AT_EMPTY_PATH) == 0 &&
         now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino;
}

/* The reader of a full pipe may be a thread that waits for a lock which our caller holds. */
static bool to_stderr(const struct text *line) {
  struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
  if (!notices_can_use(STDERR_FILENO) || SYSCALL_IF_SAFE(poll, &room, 1, PATIENCE_MS) == 0)
    return false;
  return notices_can_use(STDERR_FILENO) && write_without_signal(STDERR_FILENO, line);
}

static bool to_file(const struct text *line) {
  int file = file_open_named(destination, O_APPEND | O_NONBLOCK);
  if (file < 0) return false;
  bool is_written = write_without_signal(file, line);
  SYSCALL(close, file);
  return is_written;
}

static bool to_syslog(const struct text *line) {
  static const struct sockaddr_un address = {AF_UNIX, _PATH_LOG};
  if (SECCOMP_ANY_LETHAL(SYS_socket, SYS_sendto, SYS_close)) return false;
  char storage[LINE_BYTES + 8];
  struct text message = text_over(storage, sizeof storage);
  text_format(&message, "<%d>%s", LOG_USER | LOG_WARNING, line->bytes);
  long socket = SYSCALL(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return false;
  long sent = SYSCALL(sendto, socket, storage, message.length, MSG_DONTWAIT | MSG_NOSIGNAL,
                      &address, sizeof address);
  SYSCALL(close, socket);
  return sent > 0;
}

struct delivery {
  bool (*send)(const struct text *line);
  const struct text *line;
  bool is_done;
};

static void deliver(void *argument) {
  struct delivery *delivery = argument;
  delivery->is_done = delivery->send(delivery->line);
}

/* For a way of sending that opens a descriptor, which another thread could notice or replace. */
static bool aside(bool (*send)(const struct text *line), const struct text *line) {
  if (__libc_single_threaded || !process_is_as_noted() || seccomp_is_lethal(SYS_rt_sigprocmask))
    return send(line);
  struct delivery delivery = {send, line, false};
  uint64_t mask = signals_set_mask(ALL_SIGNALS);
  if (!task_run_with_private_files(deliver, &delivery)) deliver(&delivery);
  signals_set_mask(mask);
  return delivery.is_done;
}

void notice(const char *format, ...) {
  char storage[LINE_BYTES];
  struct text line = text_over(storage, sizeof storage - 1);
  text_format(&line, "gleaner[%ld]: ", SYSCALL_IF_SAFE(getpid, 0));
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&line, format, arguments);
  va_end(arguments);
  line.capacity++;
  text_append(&line, "\n", 1);

  bool wants_syslog = strcmp(destination, "syslog") == 0;
  if (*destination && aside(wants_syslog ? to_syslog : to_file, &line)) return;
  if (!to_stderr(&line) && !wants_syslog) aside(to_syslog, &line);
}
