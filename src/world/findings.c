#include "world/findings.h"

#include "os/region.h"
#include "os/signal.h"

/* Those above the two that glibc keeps for itself. */
#define PROGRAMS_REALTIME_SIGNALS (ALL_SIGNALS << WORLD_STOP_SIGNAL)

/* Any signal can be sent with a value, but these are the ones that programs choose for it. */
#define SIGNALS_WITH_VALUES (SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) | PROGRAMS_REALTIME_SIGNALS)

static struct region threads = {.limit = 256 * MIB};
static struct region values = {.limit = 256 * MIB};
static const char *doubt;

void findings_clear(void) {
  threads.used = values.used = 0;
  doubt = NULL;
}

bool findings_add_thread(struct stopped_thread thread) {
  struct stopped_thread *place = region_append(&threads, sizeof thread);
  if (place) *place = thread;
  return place != NULL;
}

void findings_add_value(uintptr_t value) {
  if (!value) return;
  uintptr_t *place = region_append(&values, sizeof value);
  if (place)
    *place = value;
  else
    doubt = "there was no memory for the values of pending signals";
}

static _Atomic uint64_t queued_signals;

void world_note_queued_signal(int number) {
  if (number > 0 && number < NSIG) queued_signals |= SIGNAL_BIT(number);
}

void findings_add_unread_signals(uint64_t pending) {
  if (pending & (SIGNALS_WITH_VALUES | queued_signals))
    doubt = "a pending signal may carry a pointer, which only ptrace can read";
}

struct world findings_so_far(void) {
  return (struct world){.threads = (const struct stopped_thread *)threads.base,
                        .count = threads.used / sizeof(struct stopped_thread),
                        .kernel_values = range_of(values.base, values.used),
                        .doubt = doubt};
}
