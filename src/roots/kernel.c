#include "roots/kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/file.h"
#include "os/seccomp.h"
#include "os/syscall.h"
#include "roots/in_flight.h"
#include "roots/list.h"
#include "roots/message_queues.h"

static const char no_descriptors[] = "/proc/thread-self/fd cannot be read";

/* Adds the hexadecimal number that follows `label` in the line. */
static bool add_labelled_value(const char *line, void *label) {
  const char *value = strstr(line, label);
  if (!value) return true;
  value += strlen(label);
  root_list_add_value(text_read_number(&value, 16), ROOT_KERNEL);
  return true;
}

static void add_values_of_descriptor(int descriptor, const char *label) {
  char storage[sizeof "/proc/thread-self/fdinfo/2147483647"];
  struct text path = text_over(storage, sizeof storage);
  text_format(&path, "/proc/thread-self/fdinfo/%d", descriptor);
  if (file_each_line(AT_FDCWD, storage, add_labelled_value, (void *)label) != 0)
    root_list_doubt("/proc/thread-self/fdinfo cannot be read");
}

static void examine_anonymous_inode(int descriptor, int listing) {
  char storage[sizeof "2147483647"];
  struct text name = text_over(storage, sizeof storage);
  text_format(&name, "%d", descriptor);
  char target[sizeof "anon_inode:[userfaultfd]" + 1];
  if (file_read_link(listing, storage, target, sizeof target) < 0) root_list_doubt(no_descriptors);
  const char *type = text_after(target, "anon_inode:");
  if (!type) return;
  if (strcmp(type, "[eventpoll]") == 0) add_values_of_descriptor(descriptor, " data:");
  if (strcmp(type, "[eventfd]") == 0) add_values_of_descriptor(descriptor, "eventfd-count:");
  if (strcmp(type, "[userfaultfd]") == 0) {
    root_list_note_resists_copying();
    root_list_doubt("the program uses userfaultfd, so reading a page might wait for ever");
  }
  if (strcmp(type, "[io_uring]") == 0) root_list_doubt(root_list_asynchronous_io);
}

/* AT_STATX_DONT_SYNC, because a plain stat of a FUSE file could wait for a stopped thread. */
static bool examine_descriptor(int descriptor, int listing, void *unused) {
  (void)unused;
  if (descriptor == listing) return true;
  struct stat status = {0};
  SYSCALL(newfstatat, descriptor, "", &status, AT_EMPTY_PATH | AT_STATX_DONT_SYNC);
  if (S_ISFIFO(status.st_mode))
    in_flight_add_pipe(descriptor);
  else if (S_ISSOCK(status.st_mode))
    in_flight_add_socket(descriptor);
  /* The type of an anonymous inode is none or regular, by kernel; it is always empty. */
  else if (!(status.st_mode & S_IFMT) || (S_ISREG(status.st_mode) && status.st_size == 0))
    examine_anonymous_inode(descriptor, listing);
  else if (S_ISREG(status.st_mode))
    message_queues_examine_file(descriptor, &status);
  return true;
}

/* "signal: NUMBER/VALUE" */
static bool add_timer_value(const char *line, void *unused) {
  (void)unused;
  return !text_after(line, "signal:") || add_labelled_value(line, "/");
}

/* Only kernels built for checkpoint and restore list timers. On the others, find out whether the
 * process has any among the first ones, which are numbered from 0. */
static bool seems_to_have_timers(void) {
  enum { TIMERS_TRIED = 64 };
  if (seccomp_is_lethal(SYS_timer_getoverrun)) return false;
  for (int timer = 0; timer < TIMERS_TRIED; timer++)
    if (SYSCALL(timer_getoverrun, timer) >= 0) return true;
  return false;
}

static void add_timer_values(void) {
  /* By thread id, which also works once the main thread has ended; thread-self has no such file. */
  char link[sizeof "2147483647/task/2147483647"];
  char storage[sizeof "/proc/2147483647/timers"];
  file_read_link(AT_FDCWD, "/proc/thread-self", link, sizeof link);
  struct text path = text_over(storage, sizeof storage);
  text_format(&path, "/proc%s/timers", strrchr(link, '/') ? strrchr(link, '/') : "/self");
  long result = file_each_line(AT_FDCWD, storage, add_timer_value, NULL);
  if (result != 0 && (result != -ENOENT || seems_to_have_timers()))
    root_list_doubt("the values of the program's timers cannot be read");
}

void kernel_add_roots(void) {
  if (file_each_number("/proc/thread-self/fd", examine_descriptor, NULL) != 0)
    root_list_doubt(no_descriptors);
  in_flight_finish();
  message_queues_add_roots();
  add_timer_values();
}
