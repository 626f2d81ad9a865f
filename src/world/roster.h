/* The list of the process's threads, and the procedure for getting all of them to stop.
 *
 * The list outlives a stop, so the next one reads /proc only if threads have come since. Nothing in
 * it is trusted: a stop is complete when the kernel's count of threads is accounted for. */
#ifndef GLEANER_WORLD_ROSTER_H
#define GLEANER_WORLD_ROSTER_H

#include "world/registers.h"

enum member_state {
  MEMBER_RUNNING,
  MEMBER_ASKED,
  MEMBER_STOPPED,
  MEMBER_INERT, /* It exists, but needs no stopping. */
  MEMBER_OURS,  /* It is doing the stopping. */
  MEMBER_GONE,
};

struct member {
  int tid;
  int entry; /* Its name in /proc. */
  enum member_state state;
  bool known_ordinary;
  bool owes_answer; /* An earlier stop's signal may still be pending for it. */

  /* What the method of stopping notes. Zero at the start of each stop. */
  union {
    struct {
      struct user_regs_struct registers;
      uint64_t stopped_at;
      bool changed; /* `registers` must be written back. */
    } traced;
    struct {
      struct parking *parking;
      struct call_site blocked_call;
    } signalled;
  };
};

struct stop_method {
  /* Asks a thread to stop, and sets its state to ASKED or GONE. Else gives why it cannot. */
  const char *(*ask)(struct member *member);
  /* Without waiting, moves an asked thread on to STOPPED or GONE if it has got there. */
  void (*check)(struct member *member);
  /* Sleeps until any thread has news. False if none had within that time. */
  bool (*await_news)(uint64_t timeout_ns);
};

/* The reason that another method would fare no better. */
INTERNAL extern const char roster_thread_did_not_stop[];

/* Stops all threads of `process` but `caller` and `helper` (0 if there is none). Gives NULL, or why
 * not; some members may be stopped even then. Opens descriptors, and needs proc_locate. */
const char *roster_stop_all(const struct stop_method *method, int process, int caller, int helper);

/* Oldest thread first, as a rule. They move only at the start of a stop. */
struct member *roster_members(void);
size_t roster_count(void);

/* NULL if there is no such member, or it has gone. */
struct member *roster_find(int tid);

#endif
