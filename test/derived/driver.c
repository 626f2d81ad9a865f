/* Runs generated loop shapes while leaking blocks of the sizes of their arrays.
 *
 * Usage: driver inline|thread|signal LEAK_BYTES FIRST_SHAPE END_SHAPE
 *   inline  loop_step leaks in the loop's own thread.
 *   thread  A second thread leaks while the loop's thread sleeps or runs.
 *   signal  A second thread leaks while the loop's thread is in a signal handler.
 * Prints "INDEX CHECKSUM RECLAIMED_BYTES" for each shape. With LEAK_BYTES 0 and without Gleaner,
 * the checksums are the expected ones. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "gleaner.h"
#include "shape.h"

#pragma weak gleaner_get_stats

enum { POLL_MICROSECONDS = 50, GARBAGE_BYTE = 0x47, MIN_GARBAGE_BLOCK_COUNT = 5 };

enum leak_mode { LEAK_INLINE, LEAK_IN_THREAD, LEAK_DURING_SIGNAL };

volatile int32_t leak_requested;
volatile int32_t opaque_zero;
struct bounds global_bounds;

static enum leak_mode leak_mode;
static size_t leak_bytes;
static const struct shape *volatile current_shape;
static int64_t step_number;
static jmp_buf shape_exit;
static int64_t shape_checksum;
static pthread_t loop_thread;
static sem_t handler_entered;
static volatile sig_atomic_t has_leak_finished;

static void escape_pointer(const void *pointer) {
  __asm__ volatile("" : : "r"(pointer) : "memory");
}

/* Arrays and garbage share this call of malloc, so that the arrays' site is one that leaks. */
static NOINLINE void *allocate_filled(size_t bytes, int fill_byte) {
  void *block = malloc(bytes);
  if (!block) abort();
  escape_pointer(memset(block, fill_byte, bytes));
  return block;
}

/* A byte of 0x40 or 0x41 in every position makes a small, positive float or double. */
void *array_create(size_t bytes) {
  unsigned char *array = allocate_filled(bytes, 0x40);
  for (size_t i = 0; i < bytes; i += 7) array[i] = 0x41;
  return array;
}

int8_t element_read(const void *element) { return *(const int8_t *)element; }

int64_t index_copy(int64_t index) { return index; }

void shape_finish(int64_t checksum) {
  shape_checksum = checksum;
  longjmp(shape_exit, 1);
}

/* Frames that have returned are roots too, and hold the addresses of the arrays. */
static NOINLINE void clear_dead_frames(void) {
  uint64_t frames[2 * KIB];
  for (volatile uint64_t *word = frames; word < frames + COUNT_OF(frames); word++) *word = 0;
}

static void leak_garbage(void) {
  const size_t *sizes = current_shape->array_bytes;
  for (size_t leaked = 0, round = 0; leaked < leak_bytes || round < MIN_GARBAGE_BLOCK_COUNT;
       round++)
    for (size_t i = 0; i < MAX_ARRAY_COUNT && sizes[i]; leaked += sizes[i++])
      allocate_filled(sizes[i], GARBAGE_BYTE);
}

static void leak_or_wait(void) {
  clear_dead_frames();
  if (leak_mode == LEAK_INLINE) return leak_garbage();
  for (leak_requested = 1; leak_requested;) usleep(POLL_MICROSECONDS);
}

static void call_next_callee(unsigned depth);

/* Each callee keeps a different number of values across its call, so the loop's registers are
 * saved at different depths. */
#define DEFINE_CALLEE(name, value_count)                                                           \
  static NOINLINE void name(unsigned depth) {                                                      \
    int32_t values[value_count];                                                                   \
    _Pragma("GCC unroll 8") for (int i = 0; i < (value_count); i++) values[i] = opaque_zero;       \
    call_next_callee(depth);                                                                       \
    _Pragma("GCC unroll 8") for (int i = 0; i < (value_count); i++) opaque_zero = values[i];       \
  }

DEFINE_CALLEE(call_saving_one, 1)
DEFINE_CALLEE(call_saving_three, 3)
DEFINE_CALLEE(call_saving_six, 6)

static NOINLINE void call_with_large_frame(unsigned depth) {
  char frame[current_shape->callee_frame_bytes];
  escape_pointer(memset(frame, 0, sizeof frame));
  call_next_callee(depth);
  escape_pointer(frame);
}

static void call_next_callee(unsigned depth) {
  unsigned max_depth = current_shape->callee_depth;
  if (depth == max_depth) return leak_or_wait();
  if (depth == max_depth / 3) return call_with_large_frame(depth + 1);
  if (depth < max_depth / 2) return call_saving_one(depth + 1);
  return depth + 1 < max_depth ? call_saving_three(depth + 1) : call_saving_six(depth + 1);
}

/* Leaks at the ends of the loops, where an induction variable is outside its array, and midway. */
void loop_step(void) {
  const struct shape *shape = current_shape;
  int64_t number = ++step_number;
  if (leak_bytes == 0) return;
  if (number != 1 && number != shape->bounds.inner_count && number != shape->step_count / 2 &&
      number != shape->step_count - 1 && number != shape->step_count)
    return;
  clear_dead_frames();
  call_next_callee(0);
}

static void wait_in_handler(int signal_number) {
  (void)signal_number;
  clear_dead_frames();
  sem_post(&handler_entered);
  while (!has_leak_finished) poll(NULL, 0, 1);
}

static void *serve_leak_requests(void *unused) {
  for (;; leak_requested = 0) {
    while (!leak_requested) usleep(POLL_MICROSECONDS);
    if (leak_mode == LEAK_DURING_SIGNAL) {
      has_leak_finished = 0;
      pthread_kill(loop_thread, SIGUSR1);
      while (sem_wait(&handler_entered) != 0) continue;
    }
    if (leak_bytes) leak_garbage();
    has_leak_finished = 1;
  }
  return unused;
}

static uint64_t get_reclaimed_bytes(void) {
  struct gleaner_stats stats = {0};
  if (gleaner_get_stats) gleaner_get_stats(&stats, sizeof stats);
  return stats.reclaimed_bytes;
}

static NOINLINE void run_shape(size_t index) {
  uint64_t reclaimed_before = get_reclaimed_bytes();
  current_shape = &shapes[index];
  global_bounds = shapes[index].bounds;
  step_number = 0;
  clear_dead_frames();
  if (setjmp(shape_exit) == 0) shape_finish(shapes[index].run(&shapes[index].bounds));
  while (leak_requested) usleep(POLL_MICROSECONDS);
  printf("%zu %lld %llu\n", index, (long long)shape_checksum,
         (unsigned long long)(get_reclaimed_bytes() - reclaimed_before));
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  if (strcmp(argv[1], "thread") == 0) leak_mode = LEAK_IN_THREAD;
  if (strcmp(argv[1], "signal") == 0) leak_mode = LEAK_DURING_SIGNAL;
  leak_bytes = strtoul(argv[2], NULL, 0);
  loop_thread = pthread_self();
  pthread_t leak_thread;
  if (sem_init(&handler_entered, 0, 0) != 0 || signal(SIGUSR1, wait_in_handler) == SIG_ERR ||
      pthread_create(&leak_thread, NULL, serve_leak_requests, NULL) != 0)
    return 2;
  size_t end_index = min_size(strtoul(argv[4], NULL, 0), shape_count);
  for (size_t index = strtoul(argv[3], NULL, 0); index < end_index; index++) run_shape(index);
  return 0;
}
