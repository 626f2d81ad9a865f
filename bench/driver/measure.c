#include "measure.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/options.h"

struct streams {
  FILE *out, *err;
};

static struct streams open_streams(void) {
  struct streams streams = {tmpfile(), tmpfile()};
  if (!streams.out || !streams.err) err(EXIT_FAILURE, "tmpfile");
  return streams;
}

static void close_streams(struct streams streams) {
  fclose(streams.out);
  fclose(streams.err);
}

__attribute__((noreturn)) static void become(const char *program, const struct contender *contender,
                                             const char *const *words) {
  enum { LEADING_WORDS = 4 };
  const char *argv[LEADING_WORDS + MAX_WORDS + 1] = {0};
  size_t count = 0;
  if (contender->subcommand) {
    argv[count++] = BENCH_BUILD_DIR "/gleaner";
    argv[count++] = contender->subcommand;
    argv[count++] = "--";
  }
  char path[PATH_MAX];
  if (program) {
    snprintf(path, sizeof path, "%s/bench/%s%s", BENCH_BUILD_DIR, program,
             contender->suffix ? contender->suffix : "");
    argv[count++] = path;
  }
  for (; *words; words++) argv[count++] = *words;

  setenv("LD_PRELOAD", contender->preload ? contender->preload : "", 1);
  setenv(OPTIONS_VARIABLE, contender->options ? contender->options : "", 1);
  setenv("PYTHONMALLOC", "malloc", 1);
  /* The distribution's programs, rather than a version manager's wrapper scripts. */
  setenv("PATH", "/usr/bin:/bin:/usr/local/bin", 1);
  if (argv[0] && chdir(BENCH_SOURCE_DIR "/bench/real") == 0) execvp(argv[0], (char *const *)argv);
  warn("%s", argv[0]);
  _exit(EXIT_FAILURE);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double machines_anonymous_mib(void) {
  FILE *file = fopen("/proc/meminfo", "r");
  if (!file) err(EXIT_FAILURE, "/proc/meminfo");
  double kib = 0;
  for (char line[128]; fgets(line, sizeof line, file);) {
    const char *value = strchr(line, ':');
    if (strstr(line, "AnonPages:") == line || strstr(line, "Shmem:") == line)
      kib += strtod(value + 1, NULL);
  }
  fclose(file);
  return kib / KIB;
}

/* Until the child ends, and leaves it to be waited for. */
static double machines_peak_mib(pid_t child) {
  enum { INTERVAL_US = 10000 };
  double peak = 0;
  for (siginfo_t end = {0}; !end.si_pid; usleep(INTERVAL_US)) {
    peak = fmax(peak, machines_anonymous_mib());
    if (waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0) break;
  }
  return peak;
}

static bool run(const struct group *group, const struct contender *contender,
                const char *const *words, struct streams streams, struct measurement *result) {
  fflush(stdout);
  double mib_before = machines_anonymous_mib();
  double start = now();
  pid_t child = fork();
  if (child == 0) {
    dup2(fileno(streams.out), STDOUT_FILENO);
    dup2(fileno(streams.err), STDERR_FILENO);
    become(group->program, contender, words);
  }
  double machines_peak = group->measures_stall ? machines_peak_mib(child) : 0;
  int status = 0;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) != child) err(EXIT_FAILURE, "fork");
  result->seconds = now() - start;
  result->peak_mib = (double)usage.ru_maxrss / KIB;
  rewind(streams.out);
  rewind(streams.err);
  char stall[32];
  if (group->measures_stall && status == 0 && fgets(stall, sizeof stall, streams.err)) {
    result->seconds = strtod(stall, NULL);
    result->peak_mib = machines_peak - mib_before;
  }
  return status == 0 || (contender->reports_leaks && status == W_EXITCODE(EXIT_FINDING, 0));
}

/* FNV-1a. */
static uint64_t hash_of(FILE *file) {
  uint64_t hash = UINT64_C(0xcbf29ce484222325);
  for (int byte; (byte = getc(file)) != EOF;)
    hash = (hash ^ (uint64_t)byte) * UINT64_C(0x100000001b3);
  return hash;
}

bool measure(const struct group *group, const struct contender *contender, const struct job *job,
             struct measurement *result) {
  struct streams streams = open_streams();
  bool succeeded = run(group, contender, job->words, streams, result);
  result->output_hash = hash_of(streams.out);
  /* A notice, such as that nothing is being reclaimed, changes what the figures mean. */
  if (!succeeded || !contender->reports_leaks)
    for (int byte; (byte = getc(streams.err)) != EOF;) fputc(byte, stderr);
  if (!succeeded) warnx("%s failed on %s", job->name, contender->name);
  close_streams(streams);
  return succeeded;
}

bool contender_is_present(const struct group *group, const struct contender *contender) {
  static const char *const question[] = {"allocator", NULL};
  struct streams streams = open_streams();
  const struct group asker = {.program = group->program ? group->program : "micro"};
  struct measurement unused;
  char answer[PATH_MAX];
  bool present = run(&asker, contender, question, streams, &unused) &&
                 fgets(answer, sizeof answer, streams.out) && strstr(answer, contender->allocator);
  close_streams(streams);
  return present;
}
