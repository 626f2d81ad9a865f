#include "os/twin.h"
#include "os/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "base/text.h"
#include "os/file.h"
#include "os/mappings.h"
#include "os/memory.h"
#include "os/region.h"
#include "os/seccomp.h"
#include "os/task.h"

#define STACK_BYTES (128 * KIB)
enum { MOST_WIPED = 32, POLL_NS = 200000 };

struct wiped {
  size_t count;
  struct range ranges[MOST_WIPED];
};

struct mailbox {
  _Atomic bool is_answered;
  _Atomic bool has_found_wiped;
  struct wiped wiped;
  _Alignas(CACHE_LINE_BYTES) char answer[];
};

static struct wiped known;
static struct mailbox *mailbox;
static size_t mailbox_bytes;
static struct task twin; /* Its id is 0 once it has been reaped. */

void twin_each_wiped(range_visitor *visit, void *context) {
  for (size_t i = 0; i < known.count; i++) visit(known.ranges[i], context);
}

/* 0 if unknown. */
static uint64_t mapped_pages(void) {
  char content[32] = "";
  const char *cursor = content;
  file_read(AT_FDCWD, "/proc/thread-self/statm", content, sizeof content);
  return text_read_number(&cursor, 10);
}

static bool is_known(struct range range) {
  for (size_t i = 0; i < known.count; i++)
    if (known.ranges[i].start <= range.start && range.end <= known.ranges[i].end) return true;
  return false;
}

static void note_if_wiped(const struct mapping *mapping, struct mapping_usage usage,
                          void *has_gap) {
  struct range range = mapping->range;
  if (!usage.is_wiped_on_fork || range_size(region_first_within(range)) == range_size(range))
    return;
  if (mailbox->wiped.count < MOST_WIPED) mailbox->wiped.ranges[mailbox->wiped.count++] = range;
  *(bool *)has_gap |= !is_known(range);
}

struct errand {
  twin_work *work;
  void *context;
  uint64_t mapped_pages;
};

static void live(void *context) {
  const struct errand *errand = context;
  if (!task_isolate_process()) return;
  /* It must outlive the thread that made it, and it ends soon in any case. */
  SYSCALL(prctl, PR_SET_PDEATHSIG, 0);
  bool has_gap = false;
  if (mapped_pages() != errand->mapped_pages || !mappings_each_with_usage(note_if_wiped, &has_gap))
    return;
  mailbox->has_found_wiped = true;
  if (has_gap) return;
  errand->work(mailbox->answer, errand->context);
  mailbox->is_answered = true;
}

static void drop_mailbox(void) {
  if (mailbox) memory_unmap(range_of(mailbox, mailbox_bytes));
  mailbox = NULL;
}

bool twin_start(size_t answer_bytes, twin_work *work, void *context) {
  twin_remove();
  mailbox_bytes = align_up(sizeof *mailbox + answer_bytes, PAGE_BYTES);
  long address = SYSCALL(mmap, 0, mailbox_bytes, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return false;
  mailbox = (struct mailbox *)address;
  _Alignas(CACHE_LINE_BYTES) char stack[STACK_BYTES];
  struct errand errand = {work, context, mapped_pages()};
  if (errand.mapped_pages && !seccomp_is_lethal(SYS_kill) &&
      task_start_copy(&twin, range_of(stack, sizeof stack), live, &errand))
    return true;
  twin.id = 0;
  drop_mailbox();
  return false;
}

/* The program may have reaped it, by waiting with __WALL. */
static bool exists(void) {
  if (twin.id && SYSCALL(wait4, twin.id, NULL, WNOHANG | __WCLONE) != 0) twin.id = 0;
  return twin.id;
}

static bool twin_is_working(void) { return mailbox && !mailbox->is_answered && exists(); }

/* Stopped by job control or a debugger of its own, it might never answer. */
bool twin_await(uint64_t timeout_ns) {
  siginfo_t stop = {0};
  for (uint64_t start = clock_now_ns(); twin_is_working() && !stop.si_pid;) {
    if (clock_now_ns() - start >= timeout_ns) return false;
    SYSCALL(nanosleep, &(struct timespec){.tv_nsec = POLL_NS});
    SYSCALL_IF_SAFE(waitid, P_PID, twin.id, &stop, WSTOPPED | WNOHANG | __WCLONE, NULL);
  }
  return true;
}

const void *twin_answer(void) { return mailbox && mailbox->is_answered ? mailbox->answer : NULL; }

void twin_dismiss(void) {
  if (twin_is_working()) SYSCALL(kill, twin.id, SIGKILL);
  if (mailbox && mailbox->has_found_wiped) known = mailbox->wiped;
  drop_mailbox();
}

void twin_remove(void) {
  twin_dismiss();
  if (exists() && SYSCALL(kill, twin.id, SIGKILL) == 0) task_reap(&twin);
  twin.id = 0;
}

void twin_disown(void) {
  twin.id = 0;
  drop_mailbox();
}
