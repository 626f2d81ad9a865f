#include "cli/inquirer.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/fail.h"
#include "cli/target.h"

/* All in microseconds. */
#define POLL_INTERVAL 300
#define LONGEST_POLL_INTERVAL 2000
#define RETRY_INTERVAL 3000
#define WAIT_FOR_START (G_USEC_PER_SEC / 5)
#define WAIT_FOR_ONE_THREAD (G_USEC_PER_SEC / 2)
#define WAIT_FOR_ATTENTION (10 * (gint64)G_USEC_PER_SEC)
#define WAIT_FOR_ANSWER (600 * (gint64)G_USEC_PER_SEC)

/* A signal that is declined costs the process next to nothing, but an answer that we miss has cost
 * it a pause. */
enum { MOST_SIGNALS = 3000, MOST_MISSED_ANSWERS = 10 };

static int pid;

struct asking {
  struct inquiry inquiry;
  GHashTable *earlier_threads; /* The courier is none of these. */
  int tid;                     /* The one that was asked last, or 0. */
  gint64 asked_at;
  gint64 absent_since; /* Or 0. */
  unsigned signals;
  unsigned missed_answers;
};

void inquirer_take_pid(const char *text) {
  gint64 number;
  if (!g_ascii_string_to_signed(text, 10, 1, INT_MAX, &number, NULL))
    fail(EXIT_GLEANER_FAILED, "invalid value '%s' for option 'pid'; expected one process id", text);
  if (pid) fail(EXIT_GLEANER_FAILED, "option '--pid' can be given only once");
  pid = (int)number;
}

int inquirer_pid(void) { return pid; }

__attribute__((noreturn)) static void give_up(const char *predicate) {
  fail(EXIT_GLEANER_FAILED, "process %d %s", pid, predicate);
}

__attribute__((noreturn)) static void give_up_for_error(int error) {
  if (error != EACCES && error != EPERM)
    give_up(g_strdup_printf("cannot be asked: %s", g_strerror(error)));
  give_up(geteuid() ? "may be asked only by its owner or root, and only by root if it has changed "
                      "its user or is not dumpable"
                    : "may not be asked: root needs CAP_SYS_PTRACE and CAP_KILL for it");
}

/* False if the thread has ended, or the library may still be starting. */
static bool insist_on_listener(struct asking *asking, int tid) {
  int beacon = target_beacon(pid, tid);
  struct thread_view thread = target_thread(pid, tid);
  if (beacon == BEACON_LISTENING && thread.catches) {
    asking->absent_since = 0;
    return true;
  }
  if (!thread_is_alive(thread)) return false;
  if (beacon < 0) give_up_for_error(-beacon);
  if (beacon == BEACON_SANDBOXED)
    give_up("cannot be asked: its seccomp filter forbids calls that an answer needs");
  if (beacon > BEACON_LISTENING) give_up("runs another release of Gleaner; use its own command");
  if (!asking->absent_since) asking->absent_since = g_get_monotonic_time();
  if (g_get_monotonic_time() - asking->absent_since < WAIT_FOR_START) return false;
  give_up("is not running Gleaner; start it with 'gleaner run' or LD_PRELOAD=libgleaner.so");
}

/* Lower is better. A thread that sleeps holds none of Gleaner's locks, as a rule. */
static int unsuitability(struct thread_view thread) {
  return 4 * thread.has_pending + 2 * thread.blocks + (thread.state != 'S');
}

static struct thread_view choose_thread(const GArray *threads) {
  struct thread_view best = {0};
  for (guint i = 0; i < threads->len && (!best.tid || unsuitability(best)); i++) {
    struct thread_view thread = target_thread(pid, g_array_index(threads, int, i));
    if (thread_is_alive(thread) && (!best.tid || unsuitability(thread) < unsuitability(best)))
      best = thread;
  }
  return best;
}

static void send_inquiry(struct asking *asking) {
  g_autoptr(GArray) threads = target_threads(pid);
  struct thread_view thread = choose_thread(threads);
  if (!thread.tid) give_up("has ended");
  if (!asking->earlier_threads) {
    asking->earlier_threads = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < threads->len; i++)
      g_hash_table_add(asking->earlier_threads, GINT_TO_POINTER(g_array_index(threads, int, i)));
  }
  target_note_call(pid, thread.tid, &asking->inquiry);
  siginfo_t info = inquiry_signal(asking->inquiry);
  asking->asked_at = g_get_monotonic_time();
  /* Last of all, since the process may at any time become another program. */
  if (!insist_on_listener(asking, thread.tid)) return;
  if (thread_is_stopped(thread)) give_up("is stopped; it can answer once it has been continued");
  if (thread.has_pending) return;
  if (syscall(SYS_rt_tgsigqueueinfo, pid, thread.tid, info.si_signo, &info) != 0 && errno != ESRCH)
    give_up_for_error(errno);
  asking->tid = thread.tid;
  asking->signals++;
}

/* Gives -1 if the thread holds out no answer of ours. The process could put any file there, so that
 * is not opened until it is known to be a memfd. */
static int take_answer(int tid, uint32_t ticket) {
  g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/fd/%d", pid, tid, INQUIRY_DESCRIPTOR);
  int handle = open(path, O_PATH | O_CLOEXEC);
  if (handle < 0) return -1;
  g_autofree char *own_path = g_strdup_printf("/proc/self/fd/%d", handle);
  g_autofree char *name = g_file_read_link(own_path, NULL);
  g_autofree char *expected = g_strdup_printf("/memfd:" INQUIRY_FILE_FORMAT " (deleted)", ticket);
  struct stat status;
  bool is_ours =
      !g_strcmp0(name, expected) && fstat(handle, &status) == 0 && S_ISREG(status.st_mode);
  int file = is_ours ? open(own_path, O_RDWR | O_CLOEXEC) : -1;
  if (is_ours && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0)
    give_up("has an answer that cannot be read");
  close(handle);
  return file;
}

static int look_for_answer(const struct asking *asking) {
  g_autoptr(GArray) threads = target_threads(pid);
  int file = -1;
  for (guint i = threads->len; i-- > 0 && file < 0;) {
    int tid = g_array_index(threads, int, i);
    if (!g_hash_table_contains(asking->earlier_threads, GINT_TO_POINTER(tid)))
      file = take_answer(tid, asking->inquiry.ticket);
  }
  return file;
}

/* A thread that has taken the signal and now blocks it is at work on the answer. */
static int await_answer(struct asking *asking) {
  gint64 start = g_get_monotonic_time();
  gint64 ignored_for = 0;
  send_inquiry(asking);
  for (gint64 before = start;;) {
    g_usleep((gulong)CLAMP((before - start) / 16, POLL_INTERVAL, LONGEST_POLL_INTERVAL));
    int file = look_for_answer(asking);
    if (file >= 0) return file;
    struct thread_view asked = target_thread(pid, asking->tid);
    gint64 now = g_get_monotonic_time();
    bool is_working =
        thread_is_alive(asked) && !thread_is_stopped(asked) && asked.blocks && !asked.has_pending;
    /* Time during which we were stopped ourselves does not count. */
    if (!is_working) ignored_for += MIN(now - before, WAIT_FOR_ONE_THREAD);
    before = now;
    if (ignored_for > WAIT_FOR_ATTENTION || asking->signals == MOST_SIGNALS ||
        (is_working && now - asking->asked_at > WAIT_FOR_ANSWER))
      give_up(asked.has_pending
                  ? "did not answer: its threads block signal 33, or cannot run"
                  : "did not answer: it was never free to, or could not start a thread");
    gint64 interval = asked.has_pending ? WAIT_FOR_ONE_THREAD : RETRY_INTERVAL;
    if (is_working || now - asking->asked_at < interval) continue;
    if (!asked.has_pending &&
        now - asking->asked_at > INQUIRY_PATIENCE_MS * G_TIME_SPAN_MILLISECOND &&
        ++asking->missed_answers == MOST_MISSED_ANSWERS)
      give_up("has answered, but the answer could not be taken from /proc in time");
    send_inquiry(asking);
  }
}

static struct image *read_answer(int file) {
  GError *error = NULL;
  struct image *image = image_map(file, &error);
  close(file);
  if (error) give_up(g_strdup_printf("was not checked: %s", error->message));
  if (!image) give_up("could not write its answer: it is at its limit of memory or of file size");
  if (image->trouble) give_up(g_strdup_printf("was not checked: %s", image->trouble));
  /* It may have another number in its own namespace. */
  image->start.moment.pid = (uint64_t)pid;
  return image;
}

/* Root in a container lacks CAP_SYS_PTRACE, but /proc also lets the process's own user in. */
static void pose_as_owner(void) {
  struct stat owner;
  g_autofree char *path = g_strdup_printf("/proc/%d", pid);
  if (target_beacon(pid, pid) != -EACCES || stat(path, &owner) != 0) return;
  setfsgid(owner.st_gid);
  setfsuid(owner.st_uid);
}

struct image *inquirer_ask(enum inquiry_kind kind, uint8_t argument) {
  struct thread_view named = target_thread(pid, pid);
  if (!named.state) give_up("does not exist");
  pid = named.process;
  struct asking asking = {
      .inquiry = {.ticket = g_random_int() | 1, .kind = (uint8_t)kind, .argument = argument}};
  if (geteuid() == 0) pose_as_owner();
  int file = await_answer(&asking);
  setfsuid(geteuid());
  setfsgid(getegid());
  return read_answer(file);
}
