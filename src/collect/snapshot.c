#include "collect/snapshot.h"

#include <string.h>

#include "collect/site_table.h"
#include "heap/verdict.h"
#include "mark/pointers.h"
#include "os/crew.h"
#include "os/limits.h"
#include "os/notice.h"
#include "os/touched.h"
#include "os/twin.h"
#include "roots/list.h"

/* One failure may only have taught the next twin something. */
enum { MOST_FAILURES_IN_A_ROW = 3 };

static unsigned failures;

struct answer {
  struct findings findings;
  _Alignas(uint64_t) char tail[]; /* The site table, which does not grow meanwhile; the verdict. */
};

static size_t get_table_bytes(void) { return range_size(site_table_get_range()); }

struct job {
  struct root_set roots;
  examination *examine;
  void *context;
};

static void work(void *answer_bytes, void *context) {
  const struct job *job = context;
  struct answer *answer = answer_bytes;
  touched_open();
  /* One processor is left to the program. */
  unsigned markers = (unsigned)max_size(allowed_cpu_count() - 1, 1);
  answer->findings = job->examine(job->roots, markers, job->context);
  crew_dismiss();
  if (site_table) memcpy(answer->tail, site_table, get_table_bytes());
  verdict_write(answer->tail + get_table_bytes());
}

static void copy_pointer(uintptr_t address, void *unused) {
  (void)unused;
  root_list_add_value(address, ROOT_SHARED);
}

static void copy_pointers(struct range range, void *unused) {
  mark_each_pointer(range, copy_pointer, unused);
}

/* Reads, now, the memory that the twin will not see as it is. */
static struct root_set with_unfrozen_memory(struct root_set roots) {
  for (size_t i = 0; i < roots.count; i++)
    if (roots.roots[i].kind == ROOT_SHARED) copy_pointers(roots.roots[i].range, NULL);
  twin_each_wiped(copy_pointers, NULL);
  return root_list_finish();
}

static bool note_outcome(bool has_worked) {
  failures = has_worked ? 0 : failures + 1;
  if (failures == MOST_FAILURES_IN_A_ROW)
    notice(
        "pause=short is off: no whole copy of this process can be made, so it stops for marking");
  return has_worked;
}

bool snapshot_begin(struct root_set roots, examination *examine, void *context) {
  if (failures >= MOST_FAILURES_IN_A_ROW) return false;
  struct job job = {with_unfrozen_memory(roots), examine, context};
  return (!job.roots.resists_copying && job.roots.doubt == roots.doubt &&
          twin_start(sizeof(struct answer) + get_table_bytes() + verdict_bytes(), work, &job)) ||
         note_outcome(false);
}

bool snapshot_apply(struct findings *findings) {
  const struct answer *answer = twin_answer();
  if (answer) {
    *findings = answer->findings;
    if (site_table) memcpy(site_table, answer->tail, get_table_bytes());
    verdict_apply(answer->tail + get_table_bytes());
  }
  twin_dismiss();
  return note_outcome(answer);
}
