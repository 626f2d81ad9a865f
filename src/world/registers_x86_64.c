/* The syscall instruction leaves the address that follows it in rcx, and the kernel keeps it there.
 * So rcx == rip marks a thread that has just made a call, and rcx == rip + 2 one that the kernel
 * has wound back to make it again. */
#include "world/registers_x86_64.h"

#include <string.h>
#include <sys/syscall.h>

#include "world/program_memory.h"

enum {
  SYSCALL_BYTES = 2,
  /* In a signal frame, the last bytes of the legacy area say how much extended state follows. */
  SOFTWARE_BYTES_OFFSET = 464,
};

static const uint8_t syscall_instruction[SYSCALL_BYTES] = {0x0f, 0x05};
static const int argument_registers[CALL_ARGUMENTS] = {REG_RDI, REG_RSI, REG_RDX,
                                                       REG_R10, REG_R8,  REG_R9};

struct stopped_thread traced_thread(const struct user_regs_struct *registers) {
  return (struct stopped_thread){.stack_pointer = registers->rsp,
                                 .thread_pointer = registers->fs_base,
                                 .registers = range_of(registers, sizeof *registers),
                                 .is_calling = registers->rcx - registers->rip <= SYSCALL_BYTES};
}

struct stopped_thread signalled_thread(const ucontext_t *context) {
  const mcontext_t *machine = &context->uc_mcontext;
  size_t vector_bytes = 0;
  if (machine->fpregs) {
    struct _fpx_sw_bytes extent;
    memcpy(&extent, (const char *)machine->fpregs + SOFTWARE_BYTES_OFFSET, sizeof extent);
    vector_bytes = extent.magic1 == FP_XSTATE_MAGIC1 ? extent.xstate_size : sizeof *machine->fpregs;
  }
  return (struct stopped_thread){
      .stack_pointer = (uintptr_t)machine->gregs[REG_RSP],
      .thread_pointer = (uintptr_t)__builtin_thread_pointer(),
      .registers = range_of(machine->gregs, sizeof machine->gregs),
      .vectors = range_of(machine->fpregs, vector_bytes),
      .is_calling = (size_t)(machine->gregs[REG_RCX] - machine->gregs[REG_RIP]) <= SYSCALL_BYTES};
}

bool traced_call_site(const struct user_regs_struct *registers, struct call_site *site) {
  *site =
      (struct call_site){.call = {(long)registers->orig_rax,
                                  {(long)registers->rdi, (long)registers->rsi, (long)registers->rdx,
                                   (long)registers->r10, (long)registers->r8, (long)registers->r9}},
                         .result = (long)registers->rax,
                         .pc = registers->rip,
                         .sp = registers->rsp};
  return site->call.number >= 0 && registers->rcx == registers->rip;
}

void set_traced_call_site(struct user_regs_struct *registers, const struct call_site *site) {
  unsigned long long *places[CALL_ARGUMENTS] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                                &registers->r10, &registers->r8,  &registers->r9};
  for (size_t i = 0; i < CALL_ARGUMENTS; i++) *places[i] = (uintptr_t)site->call.arguments[i];
  registers->orig_rax = (uintptr_t)site->call.number;
  registers->rax = (uintptr_t)site->result;
  registers->rip = registers->rcx = site->pc;
  registers->rsp = site->sp;
}

bool signalled_call_site(const ucontext_t *context, struct call_site *site) {
  const greg_t *registers = context->uc_mcontext.gregs;
  bool wound_back = registers[REG_RCX] == registers[REG_RIP] + SYSCALL_BYTES;
  if (!wound_back && registers[REG_RCX] != registers[REG_RIP]) return false;
  *site =
      (struct call_site){.call.number = wound_back ? registers[REG_RAX] : CALL_UNKNOWN,
                         .result = wound_back ? RESTART_UNLESS_HANDLER_OBJECTS : registers[REG_RAX],
                         .pc = (uintptr_t)registers[REG_RCX],
                         .sp = (uintptr_t)registers[REG_RSP]};
  for (size_t i = 0; i < CALL_ARGUMENTS; i++)
    site->call.arguments[i] = registers[argument_registers[i]];
  uint8_t code[SYSCALL_BYTES];
  return program_read(code, site->pc - SYSCALL_BYTES, sizeof code) &&
         memcmp(code, syscall_instruction, sizeof code) == 0;
}

void set_signalled_call_site(ucontext_t *context, const struct call_site *site) {
  greg_t *registers = context->uc_mcontext.gregs;
  bool again = result_is_restart(site->result);
  for (size_t i = 0; i < CALL_ARGUMENTS; i++)
    registers[argument_registers[i]] = site->call.arguments[i];
  registers[REG_RAX] = again ? site->call.number : site->result;
  registers[REG_RIP] = (greg_t)(site->pc - (again ? SYSCALL_BYTES : 0));
  /* A result that is final must not look like an interruption to the next stop. */
  registers[REG_RCX] = again ? (greg_t)site->pc : 0;
  registers[REG_RSP] = (greg_t)site->sp;
}

enum {
  DECODED_BYTES = 32,
  REX_MASK = 0xf0,
  REX = 0x40,
  REX_R = 4,
  REX_B = 1,
  OPCODE_XOR_TO_MEMORY = 0x31,
  OPCODE_MOVSXD = 0x63,
  OPCODE_MOV_TO_MEMORY = 0x89,
  OPCODE_MOV_TO_REGISTER = 0x8b,
  OPCODE_LEA = 0x8d,
  OPCODE_MOV_TO_EAX = 0xb8,
  MOV_TO_EAX_BYTES = 5,
  MODRM_EAX_EAX = 0xc0,
  MODE_DISPLACEMENT_8 = 1,
  MODE_REGISTER = 3,
  RM_HAS_SIB = 4,
};

/* The length of the instruction at `code` if it is one of the moves with which a compiler loads
 * arguments and it leaves eax alone, else 0. Reads 3 bytes. */
static size_t argument_move_length(const uint8_t *code) {
  unsigned rex = (code[0] & REX_MASK) == REX ? code[0] : 0;
  size_t prefix = rex != 0;
  unsigned opcode = code[prefix];
  unsigned mode = code[prefix + 1] >> 6;
  unsigned reg = code[prefix + 1] >> 3 & 7;
  unsigned rm = code[prefix + 1] & 7;
  if (opcode == OPCODE_XOR_TO_MEMORY || opcode == OPCODE_MOV_TO_MEMORY)
    return mode == MODE_REGISTER && (rm || rex & REX_B) ? prefix + 2 : 0;
  if (opcode != OPCODE_MOV_TO_REGISTER && opcode != OPCODE_MOVSXD && opcode != OPCODE_LEA) return 0;
  if (!reg && !(rex & REX_R)) return 0;
  if (mode == MODE_REGISTER) return prefix + 2;
  if (mode > MODE_DISPLACEMENT_8 || (mode == 0 && rm > RM_HAS_SIB)) return 0;
  return prefix + 2 + (rm == RM_HAS_SIB) + mode;
}

static bool only_moves_arguments(const uint8_t *code, const uint8_t *end) {
  for (size_t length = 1; code < end && length; code += length) length = argument_move_length(code);
  return code == end;
}

/* Looks for "mov $NUMBER, %eax" followed by nothing but moves of arguments, or, for read,
 * "xor %eax, %eax" directly before the call. */
long decode_call_number(uintptr_t pc) {
  uint8_t code[DECODED_BYTES];
  if (!program_read(code, pc - sizeof code, sizeof code)) return CALL_UNKNOWN;
  const uint8_t *call = code + sizeof code - SYSCALL_BYTES;
  for (size_t back = MOV_TO_EAX_BYTES; back < sizeof code - SYSCALL_BYTES; back++) {
    const uint8_t *at = call - back;
    uint32_t number;
    memcpy(&number, at + 1, sizeof number);
    if (at[0] == OPCODE_MOV_TO_EAX && number <= UINT16_MAX && at[-1] != (REX | REX_B) &&
        only_moves_arguments(at + MOV_TO_EAX_BYTES, call))
      return number;
  }
  return call[-2] == OPCODE_XOR_TO_MEMORY && call[-1] == MODRM_EAX_EAX ? SYS_read : CALL_UNKNOWN;
}
