/* The x86-64 side of os/fault.c. */
#ifndef GLEANER_OS_FAULT_X86_64_H
#define GLEANER_OS_FAULT_X86_64_H

#include <signal.h>

#include "base/bits.h"

/* If the fault was in fault_copy or fault_probe, arranges for that to give false. */
bool fault_recover(ucontext_t *context);

/* Lets this thread read pages under any protection key, and gives what to restore. */
uint32_t protection_keys_open(void);
void protection_keys_restore(uint32_t rights);

#endif
