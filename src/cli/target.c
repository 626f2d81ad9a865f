#include "cli/target.h"

#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "os/signal.h"
#include "world/proc_threads.h"

static char *path_of(int pid, int tid, const char *name) {
  return g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
}

static bool add_thread(int tid, int listing, void *threads) {
  (void)listing;
  g_array_append_vals(threads, &tid, 1);
  return true;
}

GArray *target_threads(int pid) {
  GArray *threads = g_array_new(FALSE, FALSE, sizeof(int));
  g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
  file_each_number(path, add_thread, threads);
  return threads;
}

static bool has_our_signal(const char *set) {
  return text_read_number(&set, 16) & SIGNAL_BIT(WORLD_STOP_SIGNAL);
}

static bool read_status_line(const char *line, void *view) {
  struct thread_view *thread = view;
  const char *value;
  if ((value = text_after(line, "State:\t"))) thread->state = *value;
  if ((value = text_after(line, "Tgid:\t"))) thread->process = (int)text_read_number(&value, 10);
  if ((value = text_after(line, "SigPnd:\t"))) thread->has_pending = has_our_signal(value);
  if ((value = text_after(line, "SigBlk:\t"))) thread->blocks = has_our_signal(value);
  if ((value = text_after(line, "SigCgt:\t"))) thread->catches = has_our_signal(value);
  return true;
}

struct thread_view target_thread(int pid, int tid) {
  struct thread_view thread = {.tid = tid};
  g_autofree char *path = path_of(pid, tid, "status");
  file_each_line(AT_FDCWD, path, read_status_line, &thread);
  return thread;
}

static bool look_for_beacon(const char *line, void *beacon) {
  uintptr_t start = text_read_number(&line, 16);
  if (start != BEACON_ADDRESS) return start < BEACON_ADDRESS;
  line++;
  size_t pages = (text_read_number(&line, 16) - start) / PAGE_BYTES;
  if (text_after(line, " ---p 00000000 00:00 0 ") && pages <= UINT8_MAX)
    *(int *)beacon = (int)pages;
  return false;
}

/* CAP_PERFMON opens the maps but not the descriptors. This link is guarded as those are. */
static bool hides_descriptors(int pid, int tid) {
  g_autofree char *path = path_of(pid, tid, "cwd");
  char first;
  return readlink(path, &first, sizeof first) < 0 && errno == EACCES;
}

int target_beacon(int pid, int tid) {
  if (hides_descriptors(pid, tid)) return -EACCES;
  int beacon = BEACON_ABSENT;
  g_autofree char *path = path_of(pid, tid, "maps");
  long error = file_each_line(AT_FDCWD, path, look_for_beacon, &beacon);
  return error < 0 ? (int)error : beacon;
}

void target_note_call(int pid, int tid, struct inquiry *inquiry) {
  g_autofree char *path = path_of(pid, tid, "syscall");
  struct call_site site = {0};
  bool is_known = proc_read_call(path, &site) == 0 && site.call.number <= INT16_MAX;
  inquiry->call_number = (int16_t)(is_known ? site.call.number : CALL_UNKNOWN);
  inquiry->call_digest = call_site_digest(&site);
}
