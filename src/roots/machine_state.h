/* The symbolic execution of single instructions, for code_summary.h. */
#ifndef GLEANER_ROOTS_MACHINE_STATE_H
#define GLEANER_ROOTS_MACHINE_STATE_H

#include "roots/expression.h"
#include "world/world.h"

enum { MACHINE_CODE_BYTES = 32, MAX_STORE_COUNT = 8192, MAX_USES_PER_STEP = 8 };

/* The index of the stack pointer among a frame's registers. */
enum { STACK_POINTER_REGISTER = 4 };

/* A write to memory. The writes on one path form a list, which forked paths share. */
struct store {
  struct term address, value;
  uint16_t previous_number; /* 1 + an index in `stores`, or 0. */
  uint8_t byte_count;
};

/* What all paths from one pc share. */
struct machine {
  struct expression_builder builder;
  size_t store_count;
  struct store stores[MAX_STORE_COUNT];
};

struct jump_table {
  struct term address;
  uint8_t entry_bytes; /* 4 for offsets from `address`, 8 for addresses. */
  uintptr_t max_index; /* 0 if no bounds check was seen. */
};

/* The state at one point of a path, in terms of the frame at the start of the path. */
struct machine_state {
  uintptr_t pc;
  struct term registers[FRAME_REGISTER_COUNT];
  struct jump_table jump_table; /* The latest indexed load and bounds check. */
  uint16_t last_store_number;
  uint16_t written_registers; /* One bit for each register written since the latest call. */
};

enum control_flow {
  FLOW_NEXT,
  FLOW_SELECT, /* A conditional move. */
  FLOW_CALL,   /* The state is that after the callee has returned. */
  FLOW_JUMP,
  FLOW_BRANCH,
  FLOW_RETURN,
  FLOW_TAIL_CALL_OR_SWITCH, /* An indirect jump. The state is that after the return of a callee. */
  FLOW_STOP,
};

struct machine_step {
  enum control_flow flow;
  struct term target;       /* A constant for FLOW_JUMP and FLOW_BRANCH; else the return address. */
  struct term jump_operand; /* For FLOW_TAIL_CALL_OR_SWITCH. */
  uint8_t compared_bytes;   /* The size of the operands of a comparison; else 0. */
  struct term compared[2];
  /* For FLOW_SELECT, the value that the register may keep. For FLOW_CALL, a guess of the result. */
  uint8_t alternative_register;
  struct term alternative_value;
  size_t use_count;
  struct term uses[MAX_USES_PER_STEP]; /* Values that are dereferenced, stored or passed. */
};

/* These two access memory as the path of `state` has left it. */
struct term machine_load(struct machine *machine, const struct machine_state *state,
                         struct term address, size_t byte_count);
void machine_store(struct machine *machine, struct machine_state *state, struct term address,
                   struct term value, uint8_t byte_count);

/* The rest differs between processors. */

/* Sets `pc` and `registers`. Returns false if the thread's registers were not recorded. */
bool machine_get_innermost_frame(const struct stopped_thread *thread, struct frame *frame);

/* Applies the instruction at state->pc, of which `code` is a copy, and advances state->pc. */
void machine_execute(struct machine *machine, struct machine_state *state,
                     const uint8_t code[MACHINE_CODE_BYTES], struct machine_step *step);

#endif
