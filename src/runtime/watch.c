#include "runtime/watch.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "collect/audit.h"
#include "collect/pause.h"
#include "collect/thread_stacks.h"
#include "graph/stream.h"
#include "heap/unit.h"
#include "os/file_limit.h"
#include "os/lock.h"
#include "os/notice.h"
#include "os/process.h"
#include "runtime/fatal_signals.h"
#include "runtime/launch.h"
#include "runtime/noted.h"
#include "runtime/own_report.h"
#include "runtime/rivals.h"
#include "runtime/shield.h"
#include "runtime/thread.h"
#include "runtime/verdict.h"
#include "world/proc_threads.h"
#include "world/registers.h"

/* Unlike at_quick_exit, this ties the handler to no module, whose destructors would drop it. */
int __cxa_at_quick_exit(void (*handler)(void *), void *module);

enum { STATUS_MASK = 0xff };

/* Threads that call exit at once share its handlers, and one that finds none left ends the process
 * in the middle of the check. So there are spares, and each that is taken is put back. */
enum { EXIT_HANDLER_COPIES = 4 };

static bool has_rival_malloc;
static bool has_reached_main;

/* A thread that ends the process holds it, so that a second cannot cut its report short. It comes
 * before collector_lock, and is held only behind the shield. */
static struct lock lock;
static _Atomic bool has_ended;
static enum verdict last_verdict;
static uint64_t shield_for_fork;
static bool had_other_threads;

static THREAD_LOCAL int noted_status;
static THREAD_LOCAL const void *noted_stack;

static struct stopped_thread calling_from(const void *live_stack) {
  return (struct stopped_thread){.stack_pointer = (uintptr_t)live_stack, .is_calling = true};
}

const char *watch_obstacle(void) {
  /* watch_before_main has made libc call malloc. */
  bool has_own = watch_is_on()
                     ? !noted_has_served_malloc() && (has_rival_malloc || has_reached_main)
                     : !unit_count() && rival_defines_malloc();
  return has_own ? "it has its own malloc" : NULL;
}

static enum verdict judge(struct stopped_thread self) {
  if (watch_obstacle()) return verdict_unchecked(watch_obstacle());
  return watch_checks_leaks() ? verdict_on_leaks(self, true) : verdict_on_audit(self);
}

/* A child of _Fork or a bare clone ran no fork handlers, and so is first heard of as it ends. */
static void adopt_silent_child(struct record_end end) {
  if (!watch_checks_leaks() || !stream_has_directory() || stream_is_this_process() ||
      !process_owns_its_memory())
    return;
  stream_begin_again();
  has_ended = false;
  if (__libc_single_threaded && !lock_is_held(&lock) && !lock_is_held(&collector_lock)) return;
  /* Threads that did not come along may have held any of Gleaner's locks. */
  lock = (struct lock){0};
  last_verdict = verdict_unchecked("a program with threads made it without fork");
  stream_send(RECORD_END, &end, sizeof end, NULL);
  has_ended = true;
}

static enum verdict finish(struct record_end end, struct stopped_thread self, bool is_certain) {
  adopt_silent_child(end);
  if (!watch_is_on() || !stream_is_this_process()) return VERDICT_CLEAN;
  uint64_t shield = shield_raise();
  lock_acquire(&lock);
  if (!has_ended) {
    if (is_certain && __libc_single_threaded) file_limit_give_up_some();
    last_verdict = judge(self);
    stream_send(RECORD_END, &end, sizeof end, NULL);
    has_ended = is_certain;
  }
  lock_release(&lock);
  shield_lower(shield);
  return last_verdict;
}

int watch_end(int status, const void *live_stack) {
  enum verdict verdict = finish((struct record_end){status, 0}, calling_from(live_stack), true);
  if (verdict == VERDICT_CLEAN || status & STATUS_MASK || stream_has_directory()) return status;
  return verdict == VERDICT_FINDINGS ? EXIT_FINDING : EXIT_GLEANER_FAILED;
}

void watch_note_exit(int status, const void *live_stack) {
  noted_status = status;
  noted_stack = live_stack;
}

static void after_exit_handlers(int status, void *unused) {
  (void)unused;
  /* A vfork child has just used up its parent's handler. */
  bool is_borrowed = !stream_is_this_process();
  if (is_borrowed || !has_ended) on_exit(after_exit_handlers, NULL);
  /* Functions such as err call exit within libc, unnoted, and their callers' registers may still be
   * ours. So does the last thread as it finishes, with nothing of its stack in use. */
  __builtin_unwind_init();
  const void *live_stack = noted_stack;
  if (!live_stack && !this_thread.has_ended) live_stack = &live_stack;
  noted_stack = NULL;
  /* The program's output comes before a report. glibc's fcloseall is what exit does next, and
   * unlike fflush it does not wait for a thread that is reading a stream. */
  if (is_borrowed || !stream_has_directory()) fcloseall();
  int changed = watch_end(status, live_stack);
  if (is_borrowed || changed != status) _exit(changed);
}

static void after_quick_exit_handlers(void *unused) {
  int changed = watch_end(noted_status, noted_stack ? noted_stack : &unused);
  if (changed != noted_status) _exit(changed);
}

static void before_death(int number, const ucontext_t *interrupted) {
  finish((struct record_end){0, number}, signalled_thread(interrupted), true);
}

void watch_before_daemon(const void *live_stack) {
  finish((struct record_end){0}, calling_from(live_stack), false);
}

/* Two allocators that both replace malloc would crash the program. */
static void give_way_to_sanitizer(void) {
  verdict_unchecked("it was built with a sanitizer");
  if (!stream_has_directory()) SYSCALL(exit_group, EXIT_GLEANER_FAILED);
  stream_send(RECORD_END, &(struct record_end){0}, sizeof(struct record_end), NULL);
  has_ended = true;
  launch_again_without_library(process_first_arguments(), process_first_environment());
}

void watch_start(void) {
  if (rival_is_gleaner()) {
    runtime_options.mode = MODE_COLLECT;
    return;
  }
  stream_begin(runtime_options.records,
               watch_checks_leaks() ? RECORD_MODE_LEAKS : RECORD_MODE_AUDIT);
  launch_start(&runtime_options);
  if (rival_is_sanitizer()) give_way_to_sanitizer();
  has_rival_malloc = rival_defines_malloc();
  if (!stream_has_directory()) own_report_start();
  thread_stacks_note_main();
  /* The first call is what lets a child tell a copy of the memory from a loan. */
  if (!pause_is_forbidden()) process_owns_its_memory();
  fatal_signals_start(before_death);
  for (int i = 0; i < EXIT_HANDLER_COPIES; i++) on_exit(after_exit_handlers, NULL);
  __cxa_at_quick_exit(after_quick_exit_handlers, NULL);
}

static int compare_as_equal(const void *left, const void *right) {
  (void)left, (void)right;
  return 0;
}

/* Makes libc call the malloc and free that it is bound to. That reveals an allocator which
 * rival_defines_malloc misses, in a module without a GNU hash table. */
static void probe_libc_allocator(void) {
  void *root = NULL;
  if (tsearch(NULL, &root, compare_as_equal)) tdelete(NULL, &root, compare_as_equal);
}

void watch_before_main(void) {
  has_reached_main = true;
  if (watch_is_on() && !has_rival_malloc) probe_libc_allocator();
}

void watch_before_fork(void) {
  if (!watch_is_on()) return;
  uint64_t shield = shield_raise();
  thread_stacks_before_fork();
  lock_acquire(&lock);
  shield_for_fork = shield;
  had_other_threads = !__libc_single_threaded && !proc_caller_is_alone();
}

void watch_after_fork(bool in_child) {
  if (!watch_is_on()) return;
  thread_stacks_after_fork(in_child && had_other_threads);
  if (in_child) {
    has_ended = false;
    stream_begin_again();
    own_report_after_fork();
    audit_begin_in_child();
    /* What those threads held in registers is unknown here; and only the command can tell that two
     * processes report one leak. */
    if (had_other_threads || !stream_has_directory()) verdict_excuse_inherited();
  }
  uint64_t shield = shield_for_fork;
  lock_release(&lock);
  shield_lower(shield);
}

void watch_prepare_for_check(void) {
  static pid_t prepared;
  if (watch_is_on()) return;
  pid_t process = (pid_t)SYSCALL(getpid);
  if (!prepared) stream_begin("", RECORD_MODE_COLLECT);
  if (prepared && prepared != process) stream_begin_again();
  prepared = process;
  if (SYSCALL(gettid) == process) thread_stacks_note_main();
}

int watch_check_now(const void *live_stack) {
  runtime_start();
  if (runtime_options.mode == MODE_AUDIT) return VERDICT_FAILED;
  uint64_t shield = shield_raise();
  lock_acquire(&collector_lock);
  watch_prepare_for_check();
  lock_release(&collector_lock);
  enum verdict verdict = verdict_on_leaks(calling_from(live_stack), false);
  shield_lower(shield);
  return verdict;
}
