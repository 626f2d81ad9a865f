#include "world/descriptor.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#include "os/clock.h"
#include "os/seccomp.h"

/* From the kernel's Documentation/admin-guide/devices.txt. */
enum {
  MINOR_ZERO = 5,
  MINOR_FULL = 7,
  MINOR_URANDOM = 9,
  USB_MODEM_MAJOR = 166,
  USB_SERIAL_MAJOR = 188,
};

#define NS_PER_VTIME_UNIT (100 * NS_PER_MS)

static enum file_kind device_kind(unsigned major, unsigned minor) {
  if (major == MEM_MAJOR &&
      (minor == MINOR_ZERO || (minor >= MINOR_FULL && minor <= MINOR_URANDOM)))
    return FILE_GENERATOR;
  if (major == TTY_MAJOR || major == TTYAUX_MAJOR || major == UNIX98_PTY_SLAVE_MAJOR ||
      major == USB_MODEM_MAJOR || major == USB_SERIAL_MAJOR)
    return FILE_TERMINAL;
  return FILE_OTHER;
}

enum file_kind descriptor_kind(long descriptor) {
  struct statx status = {0};
  /* Without DONT_SYNC this could wait for a file server, which might be a stopped thread. */
  if (SYSCALL_IF_SAFE(statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE,
                      &status) != 0)
    return FILE_OTHER;
  switch (status.stx_mode & S_IFMT) {
  case S_IFREG:
    return FILE_REGULAR;
  case S_IFIFO:
    return FILE_PIPE;
  case S_IFSOCK:
    return FILE_SOCKET;
  case S_IFCHR:
    return device_kind(status.stx_rdev_major, status.stx_rdev_minor);
  default:
    return FILE_OTHER;
  }
}

bool descriptor_blocks(long descriptor) {
  long flags = SYSCALL_IF_SAFE(fcntl, descriptor, F_GETFL);
  return flags >= 0 && !(flags & O_NONBLOCK);
}

static void get_option(long descriptor, int option, void *value, socklen_t size) {
  (void)SYSCALL_IF_SAFE(getsockopt, descriptor, SOL_SOCKET, option, value, &size);
}

int socket_option(long descriptor, int option) {
  int value = -1;
  get_option(descriptor, option, &value, sizeof value);
  return value;
}

uint64_t socket_timeout(long descriptor, int option) {
  struct timeval timeout = {0};
  get_option(descriptor, option, &timeout, sizeof timeout);
  return duration_of(timeout.tv_sec, timeout.tv_usec * NS_PER_MICROSECOND);
}

uint64_t terminal_timeout(long descriptor) {
  /* The kernel's termios is the first part of libc's. */
  struct termios settings = {0};
  if (descriptor_kind(descriptor) != FILE_TERMINAL ||
      SYSCALL_IF_SAFE(ioctl, descriptor, TCGETS, &settings) != 0 || settings.c_lflag & ICANON ||
      settings.c_cc[VMIN])
    return 0;
  return settings.c_cc[VTIME] * NS_PER_VTIME_UNIT;
}
