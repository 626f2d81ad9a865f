/* Allocates, and leaks enough to need collections, at every stage from before the first constructor
 * to after the last destructor. Each stage checks a block that the one before left. */
#include <pthread.h>

#include "scenario.h"

enum { KEPT_BYTES = 300 };
static char *kept;

static void stage(const char *name, size_t garbage) {
  make_garbage(garbage, KEPT_BYTES);
  EXPECT(!kept || is_filled(kept, KEPT_BYTES, 'k'));
  free(kept);
  kept = new_filled(KEPT_BYTES, 'k');
  EXPECT(write(STDOUT_FILENO, name, strlen(name)) > 0);
}

static void before_constructors(void) { stage("preinit ", 8 * MIB); }
__attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = before_constructors;

__attribute__((constructor)) static void constructor(void) { stage("constructor ", 64 * MIB); }
__attribute__((destructor)) static void destructor(void) { stage("destructor ", 8 * MIB); }
static void at_exit(void) { stage("atexit ", 64 * MIB); }

/* exit flushes streams after it has run every destructor. */
static ssize_t on_flush(void *cookie, const char *bytes, size_t count) {
  (void)cookie, (void)bytes;
  stage("flush", 8 * MIB);
  return (ssize_t)count;
}

/* Asks to be called again, so as to run after the allocator's own destructor for the thread. */
static pthread_key_t key;
static void at_thread_exit(void *rounds) {
  stage("thread-exit ", 8 * MIB);
  pthread_setspecific(key, (void *)((uintptr_t)rounds - 1));
}

static void *thread_main(void *rounds) {
  stage("thread ", MIB);
  pthread_setspecific(key, rounds);
  return NULL;
}

int main(void) {
  pthread_t thread;
  EXPECT(pthread_key_create(&key, at_thread_exit) == 0);
  EXPECT(pthread_create(&thread, NULL, thread_main, (void *)2) == 0);
  EXPECT(pthread_join(thread, NULL) == 0 && atexit(at_exit) == 0);
  EXPECT(fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_flush})) != EOF);
  return EXIT_SUCCESS;
}
