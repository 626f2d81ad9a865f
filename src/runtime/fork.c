#include "runtime/fork.h"

#include <pthread.h>

#include "collect/collector.h"
#include "runtime/watch.h"
#include "sites/sites.h"
#include "world/sharers.h"

/* fork takes this recursive lock of stdio after the handlers have run, and a thread that holds it
 * may be waiting in malloc. So it comes before ours, as it does before those of glibc's malloc. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static void before_fork(void) {
  _IO_list_lock();
  sites_before_fork();
  watch_before_fork();
  collector_before_fork();
}

static void in_parent(void) {
  collector_after_fork(false);
  watch_after_fork(false);
  sites_after_fork(false);
  _IO_list_unlock();
}

/* The caches of the other threads stay as they are: any of them may be in mid-operation. */
static void in_child(void) {
  sharers_forget();
  collector_after_fork(true);
  watch_after_fork(true);
  sites_after_fork(true);
  _IO_list_resetlock();
}

void fork_handlers_register(void) { pthread_atfork(before_fork, in_parent, in_child); }
