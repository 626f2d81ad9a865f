/* The registers of a stopped thread, as ptrace gives them and as a signal handler finds them. */
#ifndef GLEANER_WORLD_REGISTERS_X86_64_H
#define GLEANER_WORLD_REGISTERS_X86_64_H

#include <elf.h>
#include <signal.h>
#include <sys/user.h>
#include <ucontext.h>

#include "world/call.h"
#include "world/world.h"

/* The ptrace register sets that hold vector state: the full one, and the one that every CPU has. */
enum { VECTOR_REGISTER_SET = NT_X86_XSTATE, BASIC_VECTOR_REGISTER_SET = NT_PRFPREG };

/* All but `tid` and `vectors`. */
struct stopped_thread traced_thread(const struct user_regs_struct *registers);

/* All but `tid`. To be called in the handler. */
struct stopped_thread signalled_thread(const ucontext_t *context);

/* False unless the thread is on its way out of a system call. */
bool traced_call_site(const struct user_regs_struct *registers, struct call_site *site);

/* The same, but the number is CALL_UNKNOWN unless the kernel has set the call up to be made again,
 * and then the thread may be merely about to make it. */
bool signalled_call_site(const ucontext_t *context, struct call_site *site);

/* Makes the thread go on from `site`, making its call again if the result says so. */
void set_traced_call_site(struct user_regs_struct *registers, const struct call_site *site);
void set_signalled_call_site(ucontext_t *context, const struct call_site *site);

/* The number of the call that ends at `pc`, as the code before it shows, or CALL_UNKNOWN. */
long decode_call_number(uintptr_t pc);

#endif
