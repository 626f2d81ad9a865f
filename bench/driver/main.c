/* Usage: compare REPEATS [GROUP | JOB | GROUP/JOB]...
 * Runs the contenders by turns, so that a change in the machine's load falls on all alike, and
 * prints medians as ratios to the first. A name may be a shell pattern. */
#include <err.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chart.h"
#include "measure.h"

#define CHART_PATH BENCH_BUILD_DIR "/bench/performance.svg"

enum { MAX_REPEATS = 99, NAME_WIDTH = 16, CELL_WIDTH = 18 };

struct request {
  size_t repeats;
  char **names; /* Ends with NULL. If there are none, everything usual runs. */
};

/* One group's results so far. */
struct table {
  const struct group *group;
  const struct contender *contenders[MAX_CONTENDERS];
  size_t columns;
  size_t rows;
  double log_time_ratios[MAX_CONTENDERS];
  double log_peak_ratios[MAX_CONTENDERS];
};

static bool is_requested(struct request request, const struct group *group, const struct job *job) {
  char full_name[NAME_WIDTH * 2 + 2];
  snprintf(full_name, sizeof full_name, "%s/%s", group->name, job->name);
  for (char **name = request.names; *name; name++) {
    if (strcmp(*name, job->name) == 0 || strcmp(*name, full_name) == 0) return true;
    if (!job->on_request && (strcmp(*name, group->name) == 0 || fnmatch(*name, job->name, 0) == 0))
      return true;
  }
  return !*request.names && !job->on_request;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

static bool is_charted(const struct table *table) {
  const struct group *group = table->group;
  return table->contenders[group->charted] == &group->contenders[group->charted];
}

/* False if there is nothing to compare. */
static bool begin_table(struct table *table) {
  const struct group *group = table->group;
  printf("\n%s (%s)\n", group->title, group->name);
  for (const struct contender *contender = group->contenders; contender->name; contender++) {
    if (contender_is_present(group, contender))
      table->contenders[table->columns++] = contender;
    else
      printf("Left out: %s, since %s does not serve malloc here.\n", contender->name,
             contender->allocator);
  }
  if (table->columns < 2 || table->contenders[0] != group->contenders) return false;
  printf("%*s", NAME_WIDTH, "");
  for (size_t i = 0; i < table->columns; i++) printf("%*s", CELL_WIDTH, table->contenders[i]->name);
  printf("\n%*s%*s", NAME_WIDTH, "", CELL_WIDTH, "s     MiB");
  for (size_t i = 1; i < table->columns; i++) printf("%*s", CELL_WIDTH, "time  memory");
  putchar('\n');
  if (is_charted(table))
    chart_add_heading(group->title, group->contenders[group->charted].name,
                      group->contenders[group->charted_peer].name);
  return true;
}

static bool add_row(struct table *table, const struct job *job, size_t repeats) {
  double seconds[MAX_CONTENDERS][MAX_REPEATS];
  double peaks[MAX_CONTENDERS][MAX_REPEATS];
  uint64_t expected_hash = 0;
  for (size_t repeat = 0; repeat < repeats; repeat++) {
    for (size_t i = 0; i < table->columns; i++) {
      struct measurement result;
      if (!measure(table->group, table->contenders[i], job, &result)) return false;
      if (repeat == 0 && i == 0) expected_hash = result.output_hash;
      if (result.output_hash != expected_hash) {
        warnx("%s gave different output on %s", job->name, table->contenders[i]->name);
        return false;
      }
      seconds[i][repeat] = result.seconds;
      peaks[i][repeat] = result.peak_mib;
    }
  }
  double base_seconds = median(seconds[0], repeats);
  double base_peak = median(peaks[0], repeats);
  printf("%-*s%10.2f%8.1f", NAME_WIDTH, job->name, base_seconds, base_peak);
  for (size_t i = 1; i < table->columns; i++) {
    double time_ratio = median(seconds[i], repeats) / base_seconds;
    double peak_ratio = median(peaks[i], repeats) / base_peak;
    printf("%10.2f%8.2f", time_ratio, peak_ratio);
    table->log_time_ratios[i] += log(time_ratio);
    table->log_peak_ratios[i] += log(peak_ratio);
  }
  putchar('\n');
  int ours = table->group->charted;
  int peer = table->group->charted_peer;
  if (is_charted(table))
    chart_add_row(job->name, median(seconds[ours], repeats) / median(seconds[peer], repeats),
                  median(peaks[ours], repeats) / median(peaks[peer], repeats));
  table->rows++;
  return true;
}

static void end_table(const struct table *table) {
  printf("%-*s", NAME_WIDTH + CELL_WIDTH, "geometric mean");
  for (size_t i = 1; i < table->columns; i++)
    printf("%10.2f%8.2f", exp(table->log_time_ratios[i] / (double)table->rows),
           exp(table->log_peak_ratios[i] / (double)table->rows));
  putchar('\n');
}

/* Gives the number of failures. */
static int run_group(const struct group *group, struct request request) {
  struct table table = {.group = group};
  int failures = 0;
  for (const struct job *job = group->jobs; job->name; job++) {
    if (!is_requested(request, group, job)) continue;
    if (!table.columns && !begin_table(&table)) return 1;
    failures += !add_row(&table, job, request.repeats);
  }
  if (table.rows > 1 && !failures) end_table(&table);
  return failures;
}

static void check_name(char *name) {
  struct request alone = {.names = (char *[]){name, NULL}};
  for (const struct group *group = groups; group->name; group++)
    for (const struct job *job = group->jobs; job->name; job++)
      if (is_requested(alone, group, job)) return;
  for (const struct group *group = groups; group->name; group++) {
    fprintf(stderr, "%s:", group->name);
    for (const struct job *job = group->jobs; job->name; job++) fprintf(stderr, " %s", job->name);
    fputc('\n', stderr);
  }
  errx(EXIT_FAILURE, "'%s' is none of these groups and jobs", name);
}

int main(int argc, char **argv) {
  struct request request = {.repeats = argc > 1 ? strtoul(argv[1], NULL, 10) : 0};
  if (request.repeats < 1 || request.repeats > MAX_REPEATS)
    errx(EXIT_FAILURE, "usage: compare REPEATS [NAME...], with 1 to %d repeats", MAX_REPEATS);
  request.names = argv + 2;
  for (char **name = request.names; *name; name++) check_name(*name);

  printf("Medians of %zu. Time and peak memory are ratios to the first column; lower is better.\n",
         request.repeats);
  int failures = 0;
  for (const struct group *group = groups; group->name; group++)
    failures += run_group(group, request);
  chart_write(CHART_PATH);
  printf("\nThe chart is in bench/performance.svg of the build directory.\n");
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
