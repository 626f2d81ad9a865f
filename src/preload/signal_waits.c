/* The functions that take signals without a handler. sigfillset leaves the stop signal out, but a
 * set that was filled with memset would take it, and hand it to the program. */
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "os/signal.h"
#include "preload/export.h"
#include "preload/next.h"
#include "world/world.h"

/* sigdelset refuses this signal. */
static sigset_t without_stop_signal(const sigset_t *set) {
  sigset_t rest = {0};
  uint64_t signals = signals_in(set) & ~SIGNAL_BIT(WORLD_STOP_SIGNAL);
  memcpy(&rest, &signals, sizeof signals);
  return rest;
}

EXPORT_WEAK int sigwait(const sigset_t *set, int *number) {
  sigset_t rest = without_stop_signal(set);
  return NEXT(sigwait)(&rest, number);
}

EXPORT_WEAK int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
  sigset_t rest = without_stop_signal(set);
  return NEXT(sigwaitinfo)(&rest, info);
}

EXPORT_WEAK int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
  sigset_t rest = without_stop_signal(set);
  return NEXT(sigtimedwait)(&rest, info, timeout);
}

EXPORT_WEAK int signalfd(int descriptor, const sigset_t *set, int flags) {
  sigset_t rest = without_stop_signal(set);
  return NEXT(signalfd)(descriptor, &rest, flags);
}
