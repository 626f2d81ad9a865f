#include "graph/stream.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/text.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/region.h"
#include "os/seccomp.h"

enum { ARGUMENT_BYTES = 1024, EVERYONE_READS_AND_WRITES = 0666 };

/* The first bytes of a stream. */
static struct {
  struct stream_header header;
  struct record_header record;
  struct record_start start;
  char tail[2 * PATH_MAX + ARGUMENT_BYTES + RECORD_ALIGNMENT];
} opening;

static const char *directory = "";
static char path[PATH_MAX];
static struct stream_header *mapped_header;

/* This image and its forebears since exec, oldest first. */
static struct region images = {.limit = GIB};

bool stream_has_directory(void) { return *directory; }

bool stream_is_this_process(void) {
  return seccomp_is_lethal(SYS_getpid) || (uint64_t)SYSCALL(getpid) == opening.start.moment.pid;
}

uint32_t stream_generation(void) { return (uint32_t)excess(images.used / sizeof(uint64_t), 1); }

uint64_t stream_image(uint32_t generation) {
  return generation < stream_generation() ? ((uint64_t *)images.base)[generation]
                                          : opening.start.image;
}

struct record_moment stream_moment(void) {
  struct stat status = {0};
  if (*directory) SYSCALL_IF_SAFE(newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &status, 0);
  return (struct record_moment){clock_now_ns(), status.st_ino, (uint64_t)SYSCALL(getpid)};
}

/* Passing the program's limit on file size would raise SIGXFSZ. */
static long write_parts(long descriptor, const struct iovec *parts, size_t count) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) size += parts[i].iov_len;
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  SYSCALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
  if (limit.rlim_cur != RLIM_INFINITY &&
      (size_t)SYSCALL(lseek, descriptor, 0, SEEK_END) + size > limit.rlim_cur)
    return -EFBIG;
  long written = SYSCALL(writev, descriptor, parts, count);
  return written < 0 ? written : (size_t)written < size ? -ENOSPC : 0;
}

static bool may_write(void) {
  return !SECCOMP_ANY_LETHAL(SYS_openat, SYS_prlimit64, SYS_lseek, SYS_writev, SYS_close);
}

static struct iovec opening_part(void) {
  return (struct iovec){&opening, sizeof opening.header + opening.record.size};
}

static void note_undelivered(long failure) {
  if (mapped_header) mapped_header->undelivered = (uint32_t)-failure;
}

static void create_file(void) {
  struct text name = text_over(path, sizeof path);
  text_format(&name, "%s/%lx", directory, opening.start.image);
  long descriptor = !may_write() || SECCOMP_ANY_LETHAL(SYS_fchmod, SYS_mmap)
                        ? -EPERM
                        : SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                                  EVERYONE_READS_AND_WRITES);
  /* The command may have ended, or a chroot hide it. Then the parent's stream must tell. */
  if (descriptor < 0) {
    note_undelivered(descriptor);
    return;
  }
  SYSCALL(fchmod, descriptor, EVERYONE_READS_AND_WRITES);
  struct iovec part = opening_part();
  long failure = write_parts(descriptor, &part, 1);
  if (failure) {
    SYSCALL(unlinkat, AT_FDCWD, path, 0);
    note_undelivered(failure);
  } else {
    long header = SYSCALL(mmap, mapped_header, sizeof *mapped_header, PROT_READ | PROT_WRITE,
                          MAP_SHARED | (mapped_header ? MAP_FIXED : 0), descriptor, 0);
    if (header > 0) mapped_header = (struct stream_header *)header;
  }
  SYSCALL(close, descriptor);
}

void stream_begin_again(void) {
  opening.start.forked_from = opening.start.image;
  opening.start.image = memory_random() | 1;
  opening.start.moment = stream_moment();
  uint64_t *image = region_append(&images, sizeof *image);
  if (image) *image = opening.start.image;
  if (*directory) create_file();
}

/* The command follows links by it, from another directory. Gives its size. */
static size_t write_name_run_by(char storage[PATH_MAX]) {
  const char *given = (const char *)getauxval(AT_EXECFN);
  struct text name = text_over(storage, PATH_MAX);
  if (!given) return 1;
  long size = *given != '/' && *directory ? SYSCALL_IF_SAFE(getcwd, storage, PATH_MAX) : 0;
  if (size > 0) name.length = (size_t)size - 1;
  while (size > 0 && text_after(given, "./")) given += strlen("./");
  text_format(&name, "%s%s", name.length > 1 ? "/" : "", given);
  return name.length + 1;
}

/* Gives its size. */
static size_t write_opening_tail(void) {
  char *at = opening.tail;
  long length = SYSCALL(readlinkat, AT_FDCWD, "/proc/thread-self/exe", at, PATH_MAX - 1);
  at += (length > 0 ? length : 0) + 1;
  at += write_name_run_by(at);
  length = file_read(AT_FDCWD, "/proc/thread-self/cmdline", at, ARGUMENT_BYTES);
  for (long i = 1; i < length; i++)
    if (!at[i - 1]) at[i - 1] = ' ';
  return (size_t)(at - opening.tail) + strlen(at) + 1;
}

void stream_begin(const char *records_directory, enum record_mode mode) {
  directory = records_directory;
  memcpy(opening.header.magic, RECORDS_MAGIC, sizeof opening.header.magic);
  opening.header.version = RECORDS_VERSION;
  size_t size = sizeof opening.record + sizeof opening.start + write_opening_tail();
  opening.record = (struct record_header){RECORD_START, (uint32_t)align_up(size, RECORD_ALIGNMENT)};
  opening.start.mode = mode;
  stream_begin_again();
}

static long open_to_append(void) {
  return SYSCALL(openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* A program that leaks memory may well have leaked all its descriptors. */
static long open_past_limit(void) {
  struct rlimit usual = {0};
  SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &usual);
  SYSCALL(prlimit64, 0, RLIMIT_NOFILE, &((struct rlimit){usual.rlim_max, usual.rlim_max}), NULL);
  long descriptor = open_to_append();
  SYSCALL(prlimit64, 0, RLIMIT_NOFILE, &usual, NULL);
  return descriptor;
}

static void send_parts(const struct iovec *parts, size_t count) {
  if (!*directory) return;
  long descriptor = may_write() ? open_to_append() : -EPERM;
  if (descriptor == -EMFILE) descriptor = open_past_limit();
  long failure = descriptor < 0 ? descriptor : write_parts(descriptor, parts, count);
  if (descriptor >= 0) SYSCALL(close, descriptor);
  if (failure) note_undelivered(failure);
}

void stream_send(enum record_type type, const void *fixed, size_t size, const char *tail) {
  static const char zeros[RECORD_ALIGNMENT];
  size_t tail_size = tail ? strlen(tail) + 1 : 0;
  size_t unpadded = sizeof(struct record_header) + size + tail_size;
  struct record_header header = {type, (uint32_t)align_up(unpadded, RECORD_ALIGNMENT)};
  struct iovec parts[] = {{&header, sizeof header},
                          {(void *)fixed, size},
                          {(void *)tail, tail_size},
                          {(void *)zeros, header.size - unpadded}};
  send_parts(parts, COUNT_OF(parts));
}

void stream_send_records(struct range records) {
  if (!range_is_empty(records))
    send_parts(&(struct iovec){(void *)records.start, range_size(records)}, 1);
}

bool stream_write_alone(int descriptor, struct range records) {
  struct iovec parts[] = {opening_part(), {(void *)records.start, range_size(records)}};
  return write_parts(descriptor, parts, COUNT_OF(parts)) == 0;
}
