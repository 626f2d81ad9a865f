#include "os/fault.h"

#include "base/check.h"
#include "os/fault_x86_64.h"
#include "os/signal.h"

static struct caught {
  int number;
  struct kernel_sigaction programs_action;
  siginfo_t sent; /* What somebody sent meanwhile, if si_signo is set. */
} caught[] = {{.number = SIGSEGV}, {.number = SIGBUS}};

static uint32_t programs_key_rights;

static void on_fault(int number, siginfo_t *info, void *context) {
  if (info->si_code > 0 && info->si_code != BUS_MCEERR_AO)
    CHECK(fault_recover(context));
  else
    caught[number == SIGBUS].sent = *info;
}

bool faults_catch(void) {
  struct kernel_sigaction ours = with_restorer(
      (struct kernel_sigaction){.handler = on_fault, .flags = SA_SIGINFO, .mask = ALL_SIGNALS});
  if (!signal_swap_action(SIGSEGV, &ours, &caught[0].programs_action)) return false;
  signal_swap_action(SIGBUS, &ours, &caught[1].programs_action);
  signals_set_mask(~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS)));
  programs_key_rights = protection_keys_open();
  return true;
}

void faults_release(void) {
  protection_keys_restore(programs_key_rights);
  signals_set_mask(ALL_SIGNALS);
  for (struct caught *signal = caught; signal < caught + COUNT_OF(caught); signal++) {
    signal_swap_action(signal->number, &signal->programs_action, NULL);
    if (!signal->sent.si_signo) continue;
    /* Only the main thread may repeat another sender's details to the whole process. */
    long process = SYSCALL(getpid);
    if (SYSCALL(rt_sigqueueinfo, process, signal->number, &signal->sent) != 0)
      signal_queue_to_self(&signal->sent);
    signal->sent.si_signo = 0;
  }
}
