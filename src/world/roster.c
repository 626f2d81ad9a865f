#include "world/roster.h"

#include "os/clock.h"
#include "os/region.h"
#include "os/table.h"
#include "world/findings.h"
#include "world/proc_threads.h"

/* How long threads may make no progress. It is counted in sleeps, not by the clock, so that
 * suspending the whole process does not use it up. */
#define PATIENCE_NS NS_PER_SECOND
#define FIRST_SLEEP_NS (NS_PER_MS / 10)
#define LONGEST_SLEEP_NS (20 * NS_PER_MS)

const char roster_thread_did_not_stop[] = "a thread did not stop";

static struct region members = {.limit = 2 * GIB};
static struct table by_tid = {.memory.limit = GIB};

struct stop {
  const struct stop_method *method;
  int process;
  int caller;
  int helper;
  const char *failure;
  uint64_t slept; /* Since the last progress. */
};

struct member *roster_members(void) {
  return (struct member *)members.base;
}
size_t roster_count(void) { return members.used / sizeof(struct member); }

struct member *roster_find(int tid) {
  struct member *member = (struct member *)table_get(&by_tid, (uint64_t)tid);
  return member && member->state != MEMBER_GONE ? member : NULL;
}

static bool add_member(struct member member) {
  struct member *place = region_append(&members, sizeof *place);
  if (place) *place = member;
  return place && table_put(&by_tid, (uint64_t)member.tid, (uintptr_t)place);
}

/* The list is written over itself, each member at or before its old place. */
static bool carry_members_over(void) {
  const struct member *all = roster_members();
  size_t count = roster_count();
  members.used = 0;
  table_clear(&by_tid);
  for (size_t i = 0; i < count; i++)
    if (all[i].state != MEMBER_GONE &&
        !add_member((struct member){.tid = all[i].tid,
                                    .entry = all[i].entry,
                                    .known_ordinary = all[i].known_ordinary,
                                    .owes_answer = all[i].owes_answer}))
      return false;
  return true;
}

static bool enrol(int tid, int entry, void *context) {
  struct stop *stop = context;
  struct member *member = roster_find(tid);
  if (member) member->entry = entry;
  if (member || tid == stop->helper || add_member((struct member){.tid = tid, .entry = entry}))
    return true;
  stop->failure = NO_MEMORY_FOR_THREADS;
  return false;
}

static bool exists(const struct stop *stop, const struct member *member) {
  return SYSCALL(tgkill, stop->process, member->tid, 0) != -ESRCH;
}

/* True if the thread turns out to need no stopping. */
static bool excuse(const struct stop *stop, struct member *member) {
  enum thread_nature nature = proc_thread_nature(member->entry);
  member->known_ordinary = nature == THREAD_ORDINARY;
  if (!exists(stop, member))
    member->state = MEMBER_GONE;
  else if (nature == THREAD_INERT)
    member->state = MEMBER_INERT;
  else
    return false;
  return true;
}

static void ask(struct stop *stop, struct member *member) {
  if (member->tid == stop->caller || member->tid == stop->helper) {
    member->state = MEMBER_OURS;
  } else if (member->known_ordinary || !excuse(stop, member)) {
    const char *refusal = stop->method->ask(member);
    if (refusal && !excuse(stop, member)) stop->failure = refusal;
  }
}

/* Sleeps a little, the longer the longer nothing has happened. */
static bool await_news(struct stop *stop) {
  uint64_t sleep = min_size(max_size(stop->slept, FIRST_SLEEP_NS), LONGEST_SLEEP_NS);
  bool news = stop->method->await_news(sleep);
  stop->slept = news ? 0 : stop->slept + sleep;
  if (stop->slept > PATIENCE_NS) stop->failure = roster_thread_did_not_stop;
  return news;
}

/* Even when patience has run out, a thread that has stopped is found, to be resumed properly. */
static void await_answer(struct stop *stop, struct member *member) {
  while (member->state == MEMBER_ASKED) {
    stop->method->check(member);
    if (member->state != MEMBER_ASKED || stop->failure == roster_thread_did_not_stop) return;
    /* A thread that exits may send no news. */
    if (!await_news(stop) && excuse(stop, member)) stop->slept = 0;
  }
}

/* Stopped threads cannot exit, and inert ones are seen to exist both before and after the count is
 * taken. So if they make up the count, there was a moment when no other thread existed; and after
 * that moment, none could be created. */
static bool all_are_accounted_for(const struct stop *stop) {
  size_t count = proc_thread_count();
  size_t accounted = stop->helper ? 2 : 1;
  for (struct member *member = roster_members(); member < roster_members() + roster_count();
       member++) {
    if (member->state == MEMBER_INERT && !exists(stop, member)) member->state = MEMBER_GONE;
    accounted += member->state == MEMBER_STOPPED || member->state == MEMBER_INERT;
  }
  return count == accounted;
}

const char *roster_stop_all(const struct stop_method *method, int process, int caller, int helper) {
  struct stop stop = {.method = method, .process = process, .caller = caller, .helper = helper};
  if (!carry_members_over()) return NO_MEMORY_FOR_THREADS;
  /* The main thread is asked last, for the reason at signals_block_unless_ignored. */
  if (proc_thread_count() != roster_count() + (helper != 0)) (void)proc_each_thread(enrol, &stop);
  for (size_t first_new = 0;;) {
    size_t count = roster_count();
    for (size_t i = count; i > first_new && !stop.failure; i--)
      ask(&stop, &roster_members()[i - 1]);
    for (size_t i = first_new; i < count; i++) await_answer(&stop, &roster_members()[i]);
    if (stop.failure || all_are_accounted_for(&stop)) return stop.failure;
    if (!proc_each_thread(enrol, &stop)) return "the threads could not be listed in /proc";
    if (roster_count() == count) await_news(&stop);
    first_new = count;
  }
}
