/* Runs a classic BPF filter once per system call, with the number and architecture known and all
 * else unknown. Jumps only go forward, so one pass can carry to each instruction the set of values
 * that the accumulator may have there. */
#include "os/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "os/seccomp_x86_64.h"

/* A set of values is a byte: bit i stands for values[i], and the last bit for any value. */
enum { KNOWN_VALUES = 7, ANY_VALUE = 1 << KNOWN_VALUES };

struct evaluation {
  const struct sock_fprog *filter;
  uint32_t syscall_number;
  uint32_t values[KNOWN_VALUES];
  unsigned value_count;
  uint8_t reaching[BPF_MAXINSNS];
};

static _Atomic bool lethal[SYSCALL_NUMBER_LIMIT];

static unsigned set_of(struct evaluation *run, uint32_t value) {
  unsigned index = 0;
  while (index < run->value_count && run->values[index] != value) index++;
  if (index == KNOWN_VALUES) return ANY_VALUE;
  if (index == run->value_count) run->values[run->value_count++] = value;
  return 1U << index;
}

static void reach(struct evaluation *run, size_t at, unsigned set) {
  if (at < run->filter->len) run->reaching[at] |= (uint8_t)set;
}

static bool action_is_lethal(uint32_t result) {
  uint32_t action = result & SECCOMP_RET_ACTION_FULL;
  if (action == SECCOMP_RET_ERRNO) return (result & SECCOMP_RET_DATA) == 0;
  return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_TRACE;
}

static unsigned load(struct evaluation *run, struct sock_filter step) {
  if (BPF_MODE(step.code) == BPF_IMM) return set_of(run, step.k);
  if (BPF_MODE(step.code) != BPF_ABS) return ANY_VALUE;
  if (step.k == offsetof(struct seccomp_data, nr)) return set_of(run, run->syscall_number);
  if (step.k == offsetof(struct seccomp_data, arch)) return set_of(run, SECCOMP_OWN_ARCH);
  return ANY_VALUE;
}

static unsigned calculate(struct evaluation *run, struct sock_filter step, uint32_t value) {
  switch (BPF_OP(step.code)) {
  case BPF_ADD:
    return set_of(run, value + step.k);
  case BPF_SUB:
    return set_of(run, value - step.k);
  case BPF_AND:
    return set_of(run, value & step.k);
  case BPF_OR:
    return set_of(run, value | step.k);
  default:
    return ANY_VALUE;
  }
}

static bool holds(struct sock_filter step, uint32_t value) {
  switch (BPF_OP(step.code)) {
  case BPF_JEQ:
    return value == step.k;
  case BPF_JGT:
    return value > step.k;
  case BPF_JGE:
    return value >= step.k;
  default:
    return value & step.k;
  }
}

/* Follows one instruction for one member of its set. True if it may end the filter lethally. */
static bool follow(struct evaluation *run, size_t at, unsigned member) {
  struct sock_filter step = run->filter->filter[at];
  unsigned set = 1U << member;
  uint32_t value = set == ANY_VALUE ? 0 : run->values[member];
  bool operands_known = set != ANY_VALUE && BPF_SRC(step.code) == BPF_K;
  switch (BPF_CLASS(step.code)) {
  case BPF_RET:
    if (BPF_RVAL(step.code) == BPF_K) return action_is_lethal(step.k);
    return set == ANY_VALUE || action_is_lethal(value);
  case BPF_JMP:
    if (BPF_OP(step.code) == BPF_JA) {
      reach(run, at + 1 + step.k, set);
      return false;
    }
    if (!operands_known || holds(step, value)) reach(run, at + 1 + step.jt, set);
    if (!operands_known || !holds(step, value)) reach(run, at + 1 + step.jf, set);
    return false;
  case BPF_LD:
    set = load(run, step);
    break;
  case BPF_ALU:
    set = operands_known ? calculate(run, step, value) : ANY_VALUE;
    break;
  case BPF_MISC:
    set = BPF_MISCOP(step.code) == BPF_TXA ? ANY_VALUE : set;
    break;
  default:
    break;
  }
  reach(run, at + 1, set);
  return false;
}

static bool may_be_lethal(const struct sock_fprog *filter, uint32_t syscall_number) {
  struct evaluation run = {.filter = filter, .syscall_number = syscall_number};
  reach(&run, 0, set_of(&run, 0));
  for (size_t at = 0; at < filter->len; at++) {
    for (unsigned set = run.reaching[at]; set; set &= set - 1)
      if (follow(&run, at, lowest_bit(set))) return true;
  }
  return false;
}

void seccomp_note_filter(const struct sock_fprog *filter) {
  if (filter && (!filter->filter || filter->len > BPF_MAXINSNS))
    return; /* The kernel refuses it. */
  for (uint32_t number = 0; number < SYSCALL_NUMBER_LIMIT; number++) {
    bool strict_mode_allows = number == SYS_read || number == SYS_write || number == SYS_exit ||
                              number == SYS_rt_sigreturn;
    if (filter ? may_be_lethal(filter, number) : !strict_mode_allows) lethal[number] = true;
  }
}

bool seccomp_is_lethal(long syscall_number) {
  return syscall_number >= 0 && syscall_number < SYSCALL_NUMBER_LIMIT && lethal[syscall_number];
}

bool seccomp_any_lethal(const short *syscall_numbers, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (seccomp_is_lethal(syscall_numbers[i])) return true;
  return false;
}
