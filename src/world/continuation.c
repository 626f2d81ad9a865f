#include "world/continuation.h"

#include "os/seccomp.h"
#include "world/program_memory.h"
#include "world/transfers.h"
#include "world/waits.h"

enum { STACK_ALIGNMENT = 16 };

bool call_site_is_in_stub(const struct call_site *site) {
  return site->pc == (uintptr_t)stub_after_first_leg ||
         site->pc == (uintptr_t)stub_after_second_leg;
}

static void begin_frame(struct plan *plan, const struct call_site *site, struct stub_frame *room) {
  plan->frame =
      (struct stub_frame){.return_pc = site->pc, .return_sp = site->sp, .original = site->call};
  plan->place = room ? (uintptr_t)room
                     : align_down(site->sp - RED_ZONE_BYTES - sizeof plan->frame, STACK_ALIGNMENT);
}

/* False if the first leg has just ended well, and the stub can go on by itself. */
static bool reopen_frame(struct plan *plan, const struct call_site *site) {
  plan->frame = *(const struct stub_frame *)site->sp;
  plan->place = site->sp;
  plan->in_second_leg = site->pc == (uintptr_t)stub_after_second_leg;
  return plan->in_second_leg || site->result != plan->frame.first_complete;
}

static bool divert(struct call_site *site, const struct plan *plan, enum course course) {
  bool two_legs = course == RUN_LEGS && plan->first.number != CALL_UNKNOWN;
  if (seccomp_is_lethal(plan->first.number) ||
      (plan->frame.second.number != plan->frame.original.number &&
       seccomp_is_lethal(plan->frame.second.number)) ||
      !program_write(plan->place, &plan->frame, sizeof plan->frame))
    return false;
  /* Keeps a terminal's read subject to SA_RESTART. */
  bool kernel_decides = plan->frame.original.number == SYS_read && !plan->frame.done && !two_legs;
  long restart = kernel_decides ? RESTART_UNLESS_HANDLER_OBJECTS : RESTART_UNLESS_HANDLER_RUNS;
  *site =
      (struct call_site){.call = two_legs ? plan->first : plan->frame.second,
                         .result = course == RUN_LEGS ? restart : plan->result,
                         .pc = (uintptr_t)(two_legs ? stub_after_first_leg : stub_after_second_leg),
                         .sp = plan->place};
  return true;
}

bool continue_call(struct call_site *site, uint64_t stopped_at, struct stub_frame *room) {
  if (site->result <= 0 && !result_is_interruption(site->result)) return false;
  struct plan plan = {
      .first.number = CALL_UNKNOWN, .stopped_at = stopped_at, .result = site->result};
  bool in_stub = call_site_is_in_stub(site);
  if (!in_stub)
    begin_frame(&plan, site, room);
  else if (!reopen_frame(&plan, site))
    return false;
  if (site->result > 0) plan.frame.done += site->result;
  plan.frame.second = plan.frame.original;

  enum course course = plan.frame.done ? plan_transfer(&plan) : plan_wait(&plan);
  if (course == LEAVE_ALONE) return false;
  if (course == CALL_AGAIN && in_stub) course = RUN_LEGS;
  if (course != CALL_AGAIN && divert(site, &plan, course)) return true;
  /* Without a frame, a wait can still start afresh. */
  if (in_stub || site->result != -EINTR) return false;
  site->result = RESTART_UNLESS_HANDLER_RUNS;
  return true;
}
