#include "roots/code_summary.h"

#include <string.h>

#include "os/table.h"
#include "roots/code_reader.h"
#include "roots/extrapolation.h"

enum {
  MAX_INSTRUCTION_COUNT = 20000, /* Executed for one summary. */
  CODE_WINDOW_BYTES = 512,
  MAX_PENDING_COUNT = 512,
  MAX_JUMP_TABLE_ENTRY_COUNT = 256,
  DEFAULT_JUMP_TABLE_ENTRY_COUNT = 16, /* Where the bounds check is outside the loop. */
  MAX_CASE_DISTANCE = 256 * KIB,       /* From an indirect jump to a target in its function. */
  MAX_COMPARISON_COUNT = 512,
  /* A loop's pass follows this many consecutive branches outside the loop's range of addresses,
   * because the compiler may have moved a part of the body elsewhere. */
  MAX_OUTSIDE_BRANCH_COUNT = 3,
  /* In the first pass, each call that a path crosses costs 1. */
  UNLIKELY_EXIT_COST = 1 << 8,
  NEXT_ITERATION_COST = 1 << 16,
  /* A path that has left that range runs after the others of its pass. */
  LEFT_LOOP_COST = 1,
  PASS_COST_STEP = 2,
};

/* A pass visits each branch once. The first reaches all code and every exit. The others start at
 * the head of a loop, that is, the target of a backward jump. */
enum pass_kind {
  PASS_FIRST,
  /* At the end of an inner loop its pointers are outside their arrays, and only the next iteration
   * of the outer loop computes valid addresses. */
  PASS_NEXT_ITERATION,
  PASS_ITERATION_AFTER_NEXT, /* Gives extrapolation.h the step of each variable. */
  PASS_EXTRAPOLATED,
};

struct path {
  struct machine_state state;
  unsigned cost; /* The cheapest pending path runs first. */
  enum pass_kind pass_kind;
  unsigned pass_number;
  unsigned outside_branch_count;
  uintptr_t loop_head;
  bool is_one_block;              /* The path ends at the next control transfer. */
  struct term call_stack_pointer; /* At the latest call. */
};

struct analysis {
  const struct frame *frame;
  bool is_complete;
  size_t instruction_count;
  size_t exit_count;
  unsigned exit_costs[MAX_EXIT_COUNT];
  struct function_exit exits[MAX_EXIT_COUNT];
  unsigned pass_count;
  size_t comparison_count;
  /* As each PASS_NEXT_ITERATION executed them. */
  struct comparison comparisons[MAX_COMPARISON_COUNT];
  uintptr_t comparison_loop_heads[MAX_COMPARISON_COUNT];
  unsigned min_cost; /* No pending path is cheaper, since costs only rise along a path. */
  size_t pending_count;
  unsigned pending_costs[MAX_PENDING_COUNT]; /* A dense copy, for the search of the cheapest. */
  struct path pending[MAX_PENDING_COUNT];
  struct machine machine;
  struct range code_range; /* The pcs whose instructions are in `code`. */
  uint8_t code[CODE_WINDOW_BYTES + MACHINE_CODE_BYTES];
  struct value values[MAX_VALUE_COUNT];
};

static struct region analysis_memory = {.limit = 2 * MIB};
static struct table visited_branches = {.memory.limit = 16 * MIB};
/* Maps the head of each loop to the address after its last backward jump. */
static struct table loop_ends = {.memory.limit = 16 * MIB};

/* Returns MACHINE_CODE_BYTES of the code at `pc`, or NULL. */
static const uint8_t *fetch_code(struct analysis *analysis, uintptr_t pc) {
  if (!range_contains(analysis->code_range, pc)) {
    uintptr_t start = align_down(pc, CODE_WINDOW_BYTES);
    analysis->code_range = (struct range){0, 0};
    if (!code_reader_copy_code(start, analysis->code, sizeof analysis->code)) return NULL;
    analysis->code_range = (struct range){start, start + CODE_WINDOW_BYTES};
  }
  return analysis->code + (pc - analysis->code_range.start);
}

static void add_pending(struct analysis *analysis, const struct path *path) {
  if (analysis->pending_count == MAX_PENDING_COUNT) {
    if (path->pass_kind == PASS_FIRST) analysis->is_complete = false;
    return;
  }
  analysis->pending_costs[analysis->pending_count] = path->cost;
  analysis->pending[analysis->pending_count++] = *path;
}

static struct path take_cheapest_pending(struct analysis *analysis) {
  unsigned *costs = analysis->pending_costs;
  size_t last = --analysis->pending_count;
  size_t cheapest = last;
  for (size_t i = last; i-- > 0 && costs[cheapest] > analysis->min_cost;)
    if (costs[i] < costs[cheapest]) cheapest = i;
  struct path path = analysis->pending[cheapest];
  analysis->pending[cheapest] = analysis->pending[last];
  costs[cheapest] = costs[last];
  analysis->min_cost = path.cost;
  return path;
}

/* Returns false if the pair was marked before. */
static bool mark_visited(uintptr_t pc, uintptr_t context) {
  uint64_t key = pc + context * HASH_MULTIPLIER;
  return !table_get(&visited_branches, key) && table_put(&visited_branches, key, 1);
}

static void start_pass(struct analysis *analysis, struct path path, enum pass_kind kind,
                       unsigned cost) {
  path.pass_kind = kind;
  path.pass_number = ++analysis->pass_count;
  path.cost = cost;
  path.outside_branch_count = 0;
  /* Passes that have not started must leave space for the branches of the one that runs. */
  if (analysis->pending_count < MAX_PENDING_COUNT / 2) add_pending(analysis, &path);
}

static void add_jump(struct analysis *analysis, struct path path, uintptr_t target) {
  uintptr_t source = path.state.pc;
  bool is_backward = target < source;
  path.state.pc = target;
  if (path.pass_kind != PASS_FIRST && is_backward && target == path.loop_head) {
    /* Each loop's last two passes run together, nearest loop first. */
    if (path.pass_kind == PASS_NEXT_ITERATION && mark_visited(target, UINTPTR_MAX))
      start_pass(analysis, path, PASS_ITERATION_AFTER_NEXT,
                 NEXT_ITERATION_COST + PASS_COST_STEP * 2 * path.pass_number);
    return;
  }
  add_pending(analysis, &path);
  if (path.pass_kind != PASS_FIRST || !is_backward || target == 0) return;
  uintptr_t loop_end = table_get(&loop_ends, target);
  if (!table_put(&loop_ends, target, max_size(loop_end, source)) || loop_end != 0) return;
  path.loop_head = target;
  start_pass(analysis, path, PASS_NEXT_ITERATION, NEXT_ITERATION_COST);
}

/* Returns whether the path may pass the control transfer that ends at its pc. */
static bool visit_branch(struct path *path) {
  uintptr_t pc = path->state.pc;
  if (path->pass_kind != PASS_FIRST) {
    bool is_inside = pc > path->loop_head && pc <= table_get(&loop_ends, path->loop_head);
    path->outside_branch_count = is_inside ? 0 : path->outside_branch_count + 1;
    if (path->outside_branch_count > MAX_OUTSIDE_BRANCH_COUNT) return false;
    if (!is_inside) path->cost |= LEFT_LOOP_COST;
  }
  return mark_visited(pc, path->pass_number);
}

/* Keeps the cheapest exits that have different stack pointers, in order of cost. */
static void add_exit(struct analysis *analysis, const struct path *path, struct term return_address,
                     unsigned cost) {
  struct term stack_pointer = path->state.registers[STACK_POINTER_REGISTER];
  if (return_address.index == UNKNOWN_INDEX || stack_pointer.index == UNKNOWN_INDEX ||
      path->pass_kind != PASS_FIRST)
    return;
  /* A function that makes calls has a frame. This path has entered the next function instead. */
  if (term_equals(stack_pointer, term_add_offset(path->call_stack_pointer, sizeof(uintptr_t))))
    cost += UNLIKELY_EXIT_COST;
  size_t index = 0;
  while (index < analysis->exit_count &&
         !term_equals(analysis->exits[index].terms[STACK_POINTER_REGISTER], stack_pointer))
    index++;
  index = min_size(index, MAX_EXIT_COUNT - 1);
  if (index == analysis->exit_count)
    analysis->exit_count++;
  else if (analysis->exit_costs[index] <= cost)
    return;
  for (; index > 0 && analysis->exit_costs[index - 1] > cost; index--) {
    analysis->exits[index] = analysis->exits[index - 1];
    analysis->exit_costs[index] = analysis->exit_costs[index - 1];
  }
  analysis->exit_costs[index] = cost;
  analysis->exits[index].terms[EXIT_PC_INDEX] = return_address;
  memcpy(analysis->exits[index].terms, path->state.registers, sizeof path->state.registers);
}

static struct value evaluate_in_frame(struct analysis *analysis, struct term term) {
  expression_evaluate_all(analysis->machine.builder.expressions,
                          excess(term.index + 1U, FIRST_EXPRESSION_INDEX), analysis->frame,
                          analysis->values);
  return term_evaluate(term, analysis->values);
}

/* Returns false if `target` is too far away to be in the same function. */
static bool add_switch_case(struct analysis *analysis, struct path path, uintptr_t target) {
  if (target - path.state.pc + MAX_CASE_DISTANCE > (uintptr_t)2 * MAX_CASE_DISTANCE) return false;
  path.state.registers[STACK_POINTER_REGISTER].offset -= sizeof(uintptr_t);
  add_jump(analysis, path, target);
  return true;
}

/* Returns whether `path` is at a switch. The table's address, or even the target, may be in a
 * register that was loaded before the frame's pc. Any frame's value then leads to a valid case. */
static bool add_switch_cases(struct analysis *analysis, const struct path *path,
                             struct term jump_operand) {
  struct value loaded_target = evaluate_in_frame(analysis, jump_operand);
  if (loaded_target.certainty == VALUE_KNOWN)
    return add_switch_case(analysis, *path, loaded_target.bits);
  struct jump_table table = path->state.jump_table;
  struct value address = evaluate_in_frame(analysis, table.address);
  if (table.entry_bytes == 0 || address.certainty == VALUE_UNKNOWN) return false;
  if (table.max_index == 0) table.max_index = DEFAULT_JUMP_TABLE_ENTRY_COUNT - 1;
  size_t index = 0;
  for (; index <= min_size(table.max_index, MAX_JUMP_TABLE_ENTRY_COUNT - 1); index++) {
    uintptr_t target = 0;
    if (!code_reader_copy_data(address.bits + index * table.entry_bytes, &target,
                               table.entry_bytes))
      break;
    if (table.entry_bytes == sizeof(int32_t)) target = address.bits + (uintptr_t)(int32_t)target;
    if (!add_switch_case(analysis, *path, target)) break;
  }
  return index > 0;
}

static void start_extrapolated_passes(struct analysis *analysis, struct path path,
                                      const struct comparison *earlier,
                                      const struct comparison *later) {
  struct machine_state states[MAX_EXTRAPOLATED_STATE_COUNT];
  size_t state_count = extrapolation_compute_states(&analysis->machine, earlier, later, states);
  for (size_t i = 0; i < state_count; i++) {
    path.state = states[i];
    start_pass(analysis, path, PASS_EXTRAPOLATED,
               (path.cost & ~(unsigned)LEFT_LOOP_COST) + PASS_COST_STEP);
  }
}

static void visit_comparison(struct analysis *analysis, const struct path *path,
                             const struct machine_step *step) {
  if (step->compared[0].index == UNKNOWN_INDEX || step->compared[1].index == UNKNOWN_INDEX) return;
  struct comparison comparison = {
      path->state, {step->compared[0], step->compared[1]}, step->compared_bytes};
  if (path->pass_kind == PASS_NEXT_ITERATION && analysis->comparison_count < MAX_COMPARISON_COUNT) {
    analysis->comparison_loop_heads[analysis->comparison_count] = path->loop_head;
    analysis->comparisons[analysis->comparison_count++] = comparison;
  }
  if (path->pass_kind != PASS_ITERATION_AFTER_NEXT ||
      !mark_visited(path->state.pc, ~path->loop_head))
    return;
  for (size_t i = 0; i < analysis->comparison_count; i++)
    if (analysis->comparison_loop_heads[i] == path->loop_head &&
        analysis->comparisons[i].state.pc == path->state.pc)
      return start_extrapolated_passes(analysis, *path, &analysis->comparisons[i], &comparison);
}

/* A register or a loaded word is a root as it stands, and a 32-bit result is no heap address. */
static bool may_be_derived_pointer(const struct expression_builder *builder, struct term term) {
  if (term.index == FIRST_REGISTER_INDEX + STACK_POINTER_REGISTER) return false;
  if (term.index < FIRST_EXPRESSION_INDEX) return term.offset != 0;
  const struct expression *expression = &builder->expressions[term.index - FIRST_EXPRESSION_INDEX];
  if (expression->operation == OPERATION_LOAD) return term.offset != 0;
  if (expression->operation == OPERATION_AND && expression->right.index == ZERO_INDEX)
    return expression->right.offset > UINT32_MAX;
  return expression->operation != OPERATION_SIGN_EXTEND;
}

static void record_uses(struct analysis *analysis, const struct path *path,
                        const struct machine_step *step) {
  enum operation operation =
      path->pass_kind > PASS_NEXT_ITERATION ? OPERATION_GUESSED_USE : OPERATION_USE;
  for (size_t i = 0; i < step->use_count; i++)
    if (may_be_derived_pointer(&analysis->machine.builder, step->uses[i]))
      expression_build(&analysis->machine.builder, operation, step->uses[i], term_make_constant(0));
}

static void add_guessed_result(struct analysis *analysis, struct path path,
                               const struct machine_step *call) {
  if (path.pass_kind > PASS_NEXT_ITERATION || call->alternative_value.index <= UNKNOWN_INDEX)
    return;
  path.state.registers[call->alternative_register] = call->alternative_value;
  path.is_one_block = true;
  add_pending(analysis, &path);
}

/* Executes up to the next control transfer, and adds the paths that continue from there. */
static void execute_basic_block(struct analysis *analysis, struct path path) {
  struct machine_step step = {.flow = FLOW_NEXT};
  while (step.flow == FLOW_NEXT) {
    const uint8_t *code = fetch_code(analysis, path.state.pc);
    if (!code || analysis->instruction_count++ >= MAX_INSTRUCTION_COUNT) return;
    machine_execute(&analysis->machine, &path.state, code, &step);
    record_uses(analysis, &path, &step);
    if (step.compared_bytes && !path.is_one_block) visit_comparison(analysis, &path, &step);
  }
  if (path.is_one_block) return;
  if (step.flow == FLOW_RETURN) return add_exit(analysis, &path, step.target, path.cost);
  if (step.flow == FLOW_STOP || !visit_branch(&path)) return;
  switch (step.flow) {
  case FLOW_TAIL_CALL_OR_SWITCH:
    /* A table of nearby functions looks like a switch, and leads to the same exit. */
    if (!add_switch_cases(analysis, &path, step.jump_operand))
      add_exit(analysis, &path, step.target, path.cost + UNLIKELY_EXIT_COST);
    return;
  case FLOW_CALL:
    if (path.pass_kind == PASS_FIRST) path.cost++;
    add_guessed_result(analysis, path, &step);
    path.call_stack_pointer = path.state.registers[STACK_POINTER_REGISTER];
    break;
  case FLOW_SELECT:
    add_pending(analysis, &path);
    path.state.registers[step.alternative_register] = step.alternative_value;
    break;
  case FLOW_BRANCH:
    add_pending(analysis, &path);
    __attribute__((fallthrough));
  default:
    return add_jump(analysis, path, step.target.offset);
  }
  add_pending(analysis, &path);
}

bool code_summary_compute(const struct frame *frame, struct code_summary *summary) {
  if (!region_reserve(&analysis_memory, sizeof(struct analysis))) return false;
  struct analysis *analysis = (struct analysis *)analysis_memory.base;
  analysis->frame = frame;
  analysis->is_complete = true;
  analysis->min_cost = 0;
  analysis->code_range = (struct range){0, 0};
  analysis->instruction_count = analysis->exit_count = analysis->pending_count = 0;
  analysis->machine.store_count = analysis->comparison_count = analysis->pass_count = 0;
  expression_reset_builder(&analysis->machine.builder);
  table_clear(&visited_branches);
  table_clear(&loop_ends);

  struct path start = {.state = {.pc = frame->pc}, .call_stack_pointer = term_make_unknown()};
  for (size_t i = 0; i < FRAME_REGISTER_COUNT; i++)
    start.state.registers[i] = (struct term){0, (uint16_t)(FIRST_REGISTER_INDEX + i)};
  add_pending(analysis, &start);
  struct expression_builder *builder = &analysis->machine.builder;
  while (analysis->pending_count > 0) {
    struct path path = take_cheapest_pending(analysis);
    execute_basic_block(analysis, path);
    if (analysis->instruction_count < MAX_INSTRUCTION_COUNT &&
        builder->count < MAX_EXPRESSION_COUNT && analysis->machine.store_count < MAX_STORE_COUNT)
      continue;
    if (path.pass_kind == PASS_FIRST) analysis->is_complete = false;
    break;
  }

  expression_remove_dead(builder, (struct term *)analysis->exits,
                         analysis->exit_count * COUNT_OF(analysis->exits->terms));
  *summary = (struct code_summary){builder->expressions, builder->count, analysis->exits,
                                   analysis->exit_count, analysis->is_complete};
  return true;
}
