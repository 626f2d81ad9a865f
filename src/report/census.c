#include "report/census.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "report/user_text.h"

/* A program that has not started this long after its launch was not cut short by a signal to some
 * process group. */
static const uint64_t startup_nanoseconds = 1000000000;

static bool glob_matches(const char *glob, const char *path) {
  if (strchr(glob, '/')) {
    while (g_str_has_prefix(glob, "./")) glob += strlen("./");
    g_autofree char *tail = g_strconcat("*/", glob, NULL);
    return !fnmatch(glob, path, 0) || (*glob != '/' && !fnmatch(tail, path, 0));
  }
  return !fnmatch(glob, base_name(path), 0);
}

static bool program_matches(const GPtrArray *globs, const char *path) {
  /* Libtool runs an uninstalled DIR/NAME as DIR/.libs/NAME or DIR/.libs/lt-NAME. */
  g_autoptr(GString) wrapper = g_string_new(path);
  g_string_replace(wrapper, "/lt-", "/", 0);
  g_string_replace(wrapper, "/.libs/", "/", 0);
  for (guint i = 0; globs && i < globs->len; i++)
    if (glob_matches(globs->pdata[i], path) || glob_matches(globs->pdata[i], wrapper->str))
      return true;
  return false;
}

bool program_is_named(const GPtrArray *globs, const char *path) {
  g_autofree char *target = globs ? realpath(path, NULL) : NULL;
  return program_matches(globs, path) || (target && program_matches(globs, target));
}

/* `link` names the program too if it leads to it, as python3 does to python3.11. A script does not
 * name its interpreter: selecting test_* must not bring in the shell's leaks. */
static bool either_matches(const GPtrArray *globs, const char *executable, const char *link) {
  if (program_matches(globs, executable)) return true;
  if (!program_matches(globs, link)) return false;
  g_autofree char *target = realpath(link, NULL);
  return !g_strcmp0(target, executable);
}

void census_add_unchecked(struct report *report, const char *program, const char *reason,
                          enum unchecked_cause cause, bool fails) {
  struct unchecked entry = {printable(program), printable(reason), cause, fails, 1};
  g_array_append_val(report->unchecked, entry);
}

static int compare_unchecked(const void *left, const void *right) {
  const struct unchecked *a = left, *b = right;
  if (a->fails != b->fails) return a->fails ? -1 : 1;
  int order = strcmp(a->program, b->program);
  return order ? order : strcmp(a->reason, b->reason);
}

static void merge_unchecked(GArray *entries) {
  g_array_sort(entries, compare_unchecked);
  struct unchecked *all = (void *)entries->data;
  guint kept = 0;
  for (guint i = 0; i < entries->len; i++) {
    if (kept && !compare_unchecked(&all[kept - 1], &all[i]))
      all[kept - 1].processes += all[i].processes;
    else
      all[kept++] = all[i];
  }
  g_array_set_size(entries, kept);
}

/* A launch, or the start of a program. */
struct event {
  const struct record_moment *moment;
  const struct launch *launch;
  const struct image *image;
};

struct census {
  struct report *report;
  const struct census_rules *rules;
  GArray *events;            /* by pid, then time */
  GHashTable *signalled;     /* a set of pids */
  GArray *group_signals;     /* of struct record_moment */
  GHashTable *obstacles;     /* path -> sentence or NULL */
  const struct image *first; /* the command's */
};

static int compare_times(const struct record_moment *a, const struct record_moment *b) {
  return (a->nanoseconds > b->nanoseconds) - (a->nanoseconds < b->nanoseconds);
}

static int compare_images(const void *left, const void *right) {
  return compare_times(&(*(struct image *const *)left)->start.moment,
                       &(*(struct image *const *)right)->start.moment);
}

static int compare_events(const void *left, const void *right) {
  const struct event *a = left, *b = right;
  if (a->moment->pid != b->moment->pid) return a->moment->pid < b->moment->pid ? -1 : 1;
  int order = compare_times(a->moment, b->moment);
  return order ? order : !a->launch - !b->launch;
}

static void add_launch(struct census *census, const struct launch *launch) {
  g_array_append_vals(census->events, &(struct event){&launch->moment, launch, NULL}, 1);
}

static void add_events(struct census *census, const struct image *image) {
  if (!image->start.forked_from)
    g_array_append_vals(census->events, &(struct event){&image->start.moment, NULL, image}, 1);
  for (guint i = 0; i < image->launches->len; i++)
    add_launch(census, &g_array_index(image->launches, struct launch, i));
  for (guint i = 0; i < image->signals_sent->len; i++) {
    const struct record_moment *target =
        &g_array_index(image->signals_sent, struct record_moment, i);
    if (target->pid)
      g_hash_table_add(census->signalled, GSIZE_TO_POINTER(target->pid));
    else
      g_array_append_vals(census->group_signals, target, 1);
  }
}

static const char *obstacle_of(struct census *census, const char *path) {
  void *sentence;
  if (!g_hash_table_lookup_extended(census->obstacles, path, NULL, &sentence)) {
    sentence = (void *)census->rules->obstacle(path);
    g_hash_table_insert(census->obstacles, (void *)path, sentence);
  }
  return sentence;
}

/* The image that the launch at `index` became, if it ran with the library. */
static const struct image *outcome_of(struct census *census, guint index) {
  const struct event *events = (const void *)census->events->data;
  const struct launch *launch = events[index].launch;
  for (guint i = index + 1; i < census->events->len; i++) {
    if (events[i].moment->pid != launch->moment.pid) break;
    if (!same_process(events[i].moment, &launch->moment)) continue;
    const struct image *image = events[i].image;
    if (!image) break;
    /* Under another name it may be what a static program went on to exec, or a reused pid. */
    bool same_name = !strcmp(base_name(image->run_as), base_name(launch->path));
    return same_name || !obstacle_of(census, launch->path) ? image : NULL;
  }
  return NULL;
}

static bool was_signalled(const struct census *census, const struct record_moment *launched) {
  for (guint i = 0; i < census->group_signals->len; i++) {
    uint64_t sent = g_array_index(census->group_signals, struct record_moment, i).nanoseconds;
    if (sent - launched->nanoseconds < startup_nanoseconds) return true;
  }
  return g_hash_table_contains(census->signalled, GSIZE_TO_POINTER(launched->pid));
}

static void account_for_silent_launch(struct census *census, const struct launch *launch) {
  const struct census_rules *rules = census->rules;
  if (rules->only && launch != rules->command && !program_is_named(rules->only, launch->path)) {
    census->report->processes_skipped++;
    return;
  }
  const char *obstacle = obstacle_of(census, launch->path);
  if (!obstacle && was_signalled(census, &launch->moment)) {
    census_add_unchecked(census->report, launch->path, "it was killed as it started",
                         UNCHECKED_KILLED, false);
    return;
  }
  const char *reason = obstacle ? obstacle
                                : "the library did not start in it, or could not reach the "
                                  "directory for records (a chroot or sandbox?)";
  size_t length = strlen(launch->path);
  g_autofree char *shorter = g_str_has_prefix(reason, launch->path) && reason[length] == ' '
                                 ? g_strconcat("it", reason + length, NULL)
                                 : NULL;
  census_add_unchecked(census->report, launch->path, shorter ? shorter : reason, UNCHECKED_UNABLE,
                       !program_is_named(rules->allow_unchecked, launch->path));
}

static void account_for_launches(struct census *census) {
  g_array_sort(census->events, compare_events);
  for (guint i = 0; i < census->events->len; i++) {
    const struct launch *launch = g_array_index(census->events, struct event, i).launch;
    if (!launch) continue;
    const struct image *image = outcome_of(census, i);
    if (!image) account_for_silent_launch(census, launch);
    if (launch == census->rules->command) census->first = image;
  }
}

static void account_for_image(struct census *census, const struct image *image, bool selected) {
  struct report *report = census->report;
  const struct census_rules *rules = census->rules;
  const char *name = image->executable;
  const char *trouble = image->trouble;
  enum record_mode mode = report->kind == REPORT_AUDIT ? RECORD_MODE_AUDIT : RECORD_MODE_LEAKS;
  if (!trouble && rules->command &&
      (image->start.mode != mode || (image->has_begun_graph && report->kind != REPORT_HEAP)))
    trouble = "a gleaner command further in ran it in another mode";
  bool fails = !either_matches(rules->allow_unchecked, name, image->run_as);

  if (trouble && (selected || image == census->first)) {
    census_add_unchecked(report, name, trouble, UNCHECKED_UNABLE, fails);
  } else if (!image->ended && image_was_replaced(image)) {
    return; /* The process is counted under its next program. */
  } else if (!selected) {
    report->processes_skipped++;
  } else if (image->ended || (image->checked && (!rules->command || mode == RECORD_MODE_AUDIT))) {
    report->processes_checked++;
  } else if (rules->is_running && rules->is_running(&image->start.moment)) {
    census_add_unchecked(report, name, "it was still running (see --wait)", UNCHECKED_STILL_RUNNING,
                         fails);
  } else {
    census_add_unchecked(report, name, "it was killed, or crashed", UNCHECKED_KILLED, false);
  }
}

GPtrArray *census_take(struct report *report, GPtrArray *images, const struct census_rules *rules) {
  g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
  g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
  g_autoptr(GArray) group_signals = g_array_new(FALSE, FALSE, sizeof(struct record_moment));
  g_autoptr(GHashTable) obstacles = g_hash_table_new(g_str_hash, g_str_equal);
  struct census census = {report, rules, events, signalled, group_signals, obstacles, NULL};

  g_ptr_array_sort(images, compare_images);
  /* Without a command there is one stream, and what it launched speaks for itself. */
  if (rules->command) {
    add_launch(&census, rules->command);
    for (guint i = 0; i < images->len; i++) add_events(&census, images->pdata[i]);
    account_for_launches(&census);
  }
  GPtrArray *selection = g_ptr_array_new();
  for (guint i = 0; i < images->len; i++) {
    struct image *image = images->pdata[i];
    if (!g_strcmp0(image->executable, rules->own_executable)) continue;
    bool selected = !rules->only || either_matches(rules->only, image->executable, image->run_as);
    account_for_image(&census, image, selected);
    if (selected) g_ptr_array_add(selection, image);
  }
  merge_unchecked(report->unchecked);
  return selection;
}
