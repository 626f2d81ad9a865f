#include "workload.h"

#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { MAX_THREADS = 64, MAX_NUMBERS = 4 };

struct task {
  pthread_t thread;
  thread_work *work;
  size_t index;
  const size_t *numbers;
  uint64_t result;
};

static void *run_task(void *argument) {
  struct task *task = argument;
  task->result = task->work(task->index, task->numbers);
  return NULL;
}

uint64_t sum_over_threads(size_t count, thread_work *work, const size_t *numbers) {
  if (count == 1) return work(0, numbers);
  if (count > MAX_THREADS) errx(EXIT_FAILURE, "at most %d threads", MAX_THREADS);
  struct task tasks[MAX_THREADS];
  for (size_t i = 0; i < count; i++) {
    tasks[i] = (struct task){.work = work, .index = i, .numbers = numbers};
    if (pthread_create(&tasks[i].thread, NULL, run_task, &tasks[i]) != 0) abort();
  }
  uint64_t sum = 0;
  for (size_t i = 0; i < count; i++) {
    pthread_join(tasks[i].thread, NULL);
    sum += tasks[i].result;
  }
  return sum;
}

/* Gives the file that serves this program's allocations. */
static const char *start_allocator(void) {
#ifdef WITH_BOEHM
  GC_INIT();
  /* Left alone, Boehm starts its markers only when the program starts a thread. */
  GC_start_mark_threads();
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1 &&
      !GC_get_parallel())
    errx(EXIT_FAILURE, "Boehm is not marking in parallel");
  const char *entry = "GC_malloc";
#else
  const char *entry = "malloc";
#endif
  Dl_info place;
  return dladdr(dlsym(RTLD_DEFAULT, entry), &place) ? place.dli_fname : "";
}

static int count_words(const char *text) {
  int count = 1;
  for (; *text; text++) count += *text == ' ';
  return count;
}

int main(int argc, char **argv) {
  const char *allocator = start_allocator();
  if (argc == 2 && strcmp(argv[1], "allocator") == 0) return puts(allocator) < 0;
  for (const struct workload *workload = workloads; workload->name; workload++) {
    if (argc != 2 + count_words(workload->parameters) || strcmp(argv[1], workload->name) != 0)
      continue;
    size_t numbers[MAX_NUMBERS] = {0};
    for (int i = 2; i < argc; i++) numbers[i - 2] = strtoul(argv[i], NULL, 10);
    return printf("%" PRIu64 "\n", workload->run(numbers)) < 0;
  }
  for (const struct workload *workload = workloads; workload->name; workload++)
    warnx("usage: %s %s", workload->name, workload->parameters);
  return EXIT_FAILURE;
}
