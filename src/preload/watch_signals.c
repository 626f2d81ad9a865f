/* The functions that set and report signal actions, so that the program never sees
 * Gleaner's. */
#include <signal.h>

#include "preload/export.h"
#include "preload/next.h"
#include "runtime/fatal_signals.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigset */

EXPORT_WEAK int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  int result = NEXT(sigaction)(number, action, old);
  if (result == 0 && old) fatal_signals_disguise(number, old);
  if (result == 0 && action) fatal_signals_adopt(number);
  return result;
}

static sighandler_t after_setting(int number, sighandler_t old_handler) {
  struct sigaction old = {.sa_handler = old_handler};
  fatal_signals_disguise(number, &old);
  fatal_signals_adopt(number);
  return old.sa_handler;
}

#define DEFINE_SETTER(name, original)                                                              \
  EXPORT_WEAK sighandler_t name(int number, sighandler_t handler) {                                \
    return after_setting(number, NEXT(original)(number, handler));                                 \
  }

DEFINE_SETTER(signal, signal)
DEFINE_SETTER(bsd_signal, signal)
DEFINE_SETTER(ssignal, signal)
DEFINE_SETTER(sysv_signal, sysv_signal)
DEFINE_SETTER(__sysv_signal, sysv_signal) /* What `signal` means in strict ISO C. */
DEFINE_SETTER(sigset, sigset)
