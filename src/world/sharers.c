#include "world/sharers.h"

#include <linux/kcmp.h>
#include <sched.h>
#include <stdatomic.h>

#include "os/process.h"
#include "os/seccomp.h"

enum { MOST_SHARERS = 256, VACANT = 0, BEING_MADE = -1 };

struct sharer {
  _Atomic int id;
};

static struct sharer sharers[MOST_SHARERS];
static atomic_bool any_was_made;
static atomic_bool lost_track;

/* kcmp also sees through an exec, a zombie and a reused id, but containers deny it. */
static bool has_left(int id) {
  long order = SYSCALL_IF_SAFE(kcmp, SYSCALL_IF_SAFE(gettid, 0), id, KCMP_VM);
  return order > 0 || SYSCALL_IF_SAFE(kill, id, 0) == -ESRCH;
}

static bool is_vacant(struct sharer *sharer) {
  int id = sharer->id;
  return id == VACANT ||
         (id > 0 && has_left(id) && atomic_compare_exchange_strong(&sharer->id, &id, VACANT));
}

struct sharer *sharers_expect(unsigned long flags) {
  if (!(flags & CLONE_VM)) return NULL;
  /* What a sharer makes may outlive it, under an id from another namespace. */
  bool is_ours = process_is_as_noted();
  /* The parent of a vfork cannot be stopped until its child has left. */
  if (is_ours && flags & (CLONE_THREAD | CLONE_VFORK)) return NULL;
  any_was_made = true;
  for (struct sharer *sharer = sharers; is_ours && sharer < sharers + MOST_SHARERS; sharer++)
    if (is_vacant(sharer) &&
        atomic_compare_exchange_strong(&sharer->id, &(int){VACANT}, BEING_MADE))
      return sharer;
  lost_track = true;
  return NULL;
}

void sharers_note_result(struct sharer *sharer, long id) {
  if (sharer && id) sharer->id = id > 0 ? (int)id : VACANT;
}

bool sharers_may_live(void) {
  if (!any_was_made) return false;
  for (size_t i = 0; i < MOST_SHARERS; i++)
    if (!is_vacant(&sharers[i])) return true;
  /* Last, since a sharer may have set it just before it left. */
  return lost_track;
}

void sharers_forget(void) {
  if (!any_was_made) return;
  for (size_t i = 0; i < MOST_SHARERS; i++) sharers[i].id = VACANT;
  any_was_made = lost_track = false;
}
