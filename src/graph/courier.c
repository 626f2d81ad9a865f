#include "graph/courier.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/text.h"
#include "graph/inquiry.h"
#include "graph/stream.h"
#include "os/clock.h"
#include "os/seccomp.h"
#include "os/task.h"

#define NAP_NS (NS_PER_MS / 10)

struct delivery {
  uint32_t ticket;
  struct range records;
  bool is_taken;
};

bool courier_is_forbidden(void) {
  return SECCOMP_ANY_LETHAL(SYS_clone, SYS_exit, SYS_futex, SYS_wait4, SYS_tgkill,
                            SYS_clock_nanosleep, SYS_memfd_create, SYS_prlimit64, SYS_lseek,
                            SYS_writev, SYS_ftruncate, SYS_fcntl, SYS_close);
}

static void hold_out(void *argument) {
  struct delivery *delivery = argument;
  char storage[sizeof INQUIRY_FILE_FORMAT "ffffffff"];
  struct text name = text_over(storage, sizeof storage);
  text_format(&name, INQUIRY_FILE_FORMAT, delivery->ticket);
  long file = SYSCALL(memfd_create, storage, MFD_ALLOW_SEALING);
  if (file < 0) return;
  if (!stream_write_alone((int)file, delivery->records)) SYSCALL(ftruncate, file, 0);
  if (SYSCALL(fcntl, file, F_DUPFD, INQUIRY_DESCRIPTOR) != INQUIRY_DESCRIPTOR) return;
  uint64_t deadline = clock_now_ns() + INQUIRY_PATIENCE_MS * NS_PER_MS;
  while (!delivery->is_taken && clock_now_ns() < deadline) {
    SYSCALL(clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NAP_NS});
    long seals = SYSCALL(fcntl, file, F_GET_SEALS);
    delivery->is_taken = seals > 0 && seals & F_SEAL_SHRINK;
  }
}

bool courier_deliver(uint32_t ticket, struct range records) {
  struct delivery delivery = {ticket, records, false};
  task_run_with_private_files(hold_out, &delivery);
  return delivery.is_taken;
}
