/* Usage: stress steady|starved SEED THREADS COLLECTIONS [SECONDS]
 *
 * Threads change a checksummed graph amid forks, dlopen, signals and thread turnover, until both
 * that many collections and that many seconds have passed. `starved` then makes mmap and clone
 * fail, and goes on for as many collections again. The seed fixes each thread's choices, though not
 * their interleaving. Any GLEANER_OPTIONS will do. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>

#include "filter.h"
#include "pausing.h"
#include "stress_graph.h"

enum { STEPS_PER_ROUND = 50, BUSY_THREADS = 8, HANG_SECONDS = 100, STACK_BYTES = 128 * 1024 };

static size_t thread_count;
static atomic_bool is_over, is_starved;
static atomic_size_t running, births, forks, loads, signals_sent, signals_handled;

/* What a thread passes on to its successor. */
struct baton {
  unsigned seed;
  edge held[TOP_LEVEL + 1];
  size_t scratch_size;
  char *scratch; /* Reallocated and freed, as in a program that does not forget. */
};

static __thread struct baton *own_baton;

static void resize_scratch(struct baton *baton) {
  EXPECT(is_filled(baton->scratch, baton->scratch_size, 's'));
  size_t size = 1 + below(&baton->seed, (size_t)64 << below(&baton->seed, 10));
  char *resized = realloc(baton->scratch, size);
  EXPECT(resized || is_starved);
  if (!resized) return;
  baton->scratch = memset(resized, 's', size);
  baton->scratch_size = size;
}

static void play_round(struct baton *baton) {
  edge held[TOP_LEVEL + 1];
  memcpy(held, baton->held, sizeof held);
  memset(baton->held, 0, sizeof held);
  for (int step = 0; step < STEPS_PER_ROUND; step++) change_graph(&baton->seed, held);
  resize_scratch(baton);
  /* However many threads there are, only a few want a processor at a time. */
  nap((unsigned)below(&baton->seed, 1000 * (1 + thread_count / BUSY_THREADS * 4)));
  for (unsigned level = 0; level <= TOP_LEVEL; level++) check_tree(held[level], level);
  memcpy(baton->held, held, sizeof held);
}

static bool start_detached(void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  bool has_started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_attr_destroy(&attributes);
  births += has_started;
  return has_started;
}

static void *work(void *baton) {
  own_baton = baton;
  while (!is_over) {
    play_round(own_baton);
    if (below(&own_baton->seed, 10) == 0 && start_detached(work, own_baton)) return NULL;
  }
  free(own_baton->scratch);
  running--;
  return NULL;
}

static void fork_a_child(unsigned *seed) {
  pid_t child = fork();
  if (child == 0) {
    alarm(HANG_SECONDS);
    edge held[TOP_LEVEL + 1] = {0};
    for (int step = 0; step < 3 * STEPS_PER_ROUND; step++) {
      if (step % STEPS_PER_ROUND == 0) gleaner_collect();
      change_graph(seed, held);
    }
    check_graph();
    SYSCALL(exit_group, EXIT_SUCCESS); /* A leak check would change the status. */
  }
  if (child < 0) return;
  expect_success_of(child);
  forks++;
  nap(30000);
}

static void load_a_plugin(unsigned *seed) {
  void *plugin =
      dlopen("$ORIGIN/.libs/exchange_plugin.so", RTLD_NOW | (below(seed, 2) ? RTLD_DEEPBIND : 0));
  EXPECT(plugin || is_starved);
  if (!plugin) return;
  char *(*exchange)(char *) = (char *(*)(char *))dlsym(plugin, "plugin_exchange");
  char *answer = is_starved ? NULL : exchange(strdup("question"));
  EXPECT(dlclose(plugin) == 0 && (!answer || strcmp(answer, "question") == 0));
  loads++;
}

static void on_signal(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)context;
  check_tree((edge)info->si_value.sival_ptr, 1);
  signals_handled++;
}

/* Until the handler runs, only the kernel knows of the tree. */
static void send_a_signal(unsigned *seed) {
  union sigval value = {.sival_ptr = (void *)new_tree(seed, 1)};
  signals_sent += sigqueue(getpid(), SIGRTMIN, value) == 0;
}

static void (*const disturbances[])(unsigned *seed) = {fork_a_child, load_a_plugin, send_a_signal};

static void *disturb(void *index) {
  unsigned seed = (unsigned)(scenario_numbers[0] + (uintptr_t)index);
  do {
    disturbances[(uintptr_t)index](&seed);
    nap((unsigned)below(&seed, 8000));
  } while (!is_over);
  running--;
  return NULL;
}

static bool options_allow_reclaiming(void) {
  const char *options = getenv("GLEANER_OPTIONS");
  return !options || !(strstr(options, "reclaim=no") || strstr(options, "mode=leaks") ||
                       strstr(options, "mode=audit"));
}

/* The workers' allocations start collections too. The alarm turns a hang into a failure. */
static void collect_for(size_t collections, size_t seconds) {
  struct gleaner_stats before = current_stats();
  uint64_t end = clock_now_ns() + seconds * NS_PER_SECOND;
  for (uint64_t done = 0; done < collections || clock_now_ns() < end;) {
    uint64_t start = clock_now_ns();
    gleaner_collect();
    nap((unsigned)min_size((clock_now_ns() - start) / 1000, 50000));
    uint64_t now_done =
        options_allow_reclaiming() ? current_stats().collections - before.collections : done + 1;
    if (now_done > done) alarm(HANG_SECONDS);
    done = now_done;
  }
  EXPECT(current_stats().reclaimed_bytes > before.reclaimed_bytes || !options_allow_reclaiming());
}

static void begin(void) {
  unsigned seed = (unsigned)scenario_numbers[0];
  thread_count = scenario_numbers[1];
  alarm(HANG_SECONDS);
  make_graph(&seed);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  EXPECT(sigaction(SIGRTMIN, &action, NULL) == 0);
  running = thread_count + COUNT_OF(disturbances);
  for (size_t i = 0; i < thread_count; i++) {
    struct baton *baton = new_filled(sizeof *baton, 0);
    baton->seed = (unsigned)rand_r(&seed);
    EXPECT(start_detached(work, baton));
  }
  for (size_t i = 0; i < COUNT_OF(disturbances); i++) EXPECT(start_detached(disturb, (void *)i));
  collect_for(scenario_numbers[2], scenario_numbers[3]);
}

static void end(void) {
  is_over = true;
  while (running || signals_handled < signals_sent) nap(1000);
  check_graph();
  EXPECT(signals_handled == signals_sent && forks && loads);
  /* A block that was wrongly judged dead, and then changed, would have ended all reclaiming. */
  EXPECT(!options_allow_reclaiming() || reclaims());
  struct gleaner_stats stats = current_stats();
  printf("%" PRIu64 " collections (%" PRIu64 " more abandoned) reclaimed %" PRIu64 " MiB; "
         "%zu threads, %zu forks, %zu plugins, %zu signals\n",
         stats.collections, stats.abandoned_collections, stats.reclaimed_bytes / MIB, births, forks,
         loads, signals_sent);
}

static void steady(void) {
  begin();
  end();
}

static void starved(void) {
  begin();
  is_starved = true;
  answer_call_with(SYS_mmap, SECCOMP_RET_ERRNO | ENOMEM);
  answer_call_with(SYS_clone, SECCOMP_RET_ERRNO | EAGAIN);
  answer_call_with(SYS_clone3, SECCOMP_RET_ERRNO | EAGAIN);
  collect_for(scenario_numbers[2], 0);
  end();
}

SCENARIO_MAIN(SCENARIO(steady), SCENARIO(starved))
